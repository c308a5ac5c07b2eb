// The validators: as a ring of weights around a block's lock, and as a list.

import { h, svg } from "../dom.js";
import { percent } from "../format.js";
import { icon } from "./common.js";

const MAX_LABELLED = 16;
const SHARE_HISTORY = 12;

export const weightOf = (ids, { weights }) => ids.reduce((sum, id) => sum + weights[id], 0);

/** Each validator as this node sees it. */
export function roster({ status, weights }) {
  const self = { region: status.region, connected: true };
  const peers = new Map(status.peers.map((peer) => [peer.validator, peer]));
  return weights.map((weight, id) => ({ ...(peers.get(id) ?? self), id, weight }));
}

/** An arc for each validator, as long as its weight. The leader and the sharers are marked. */
export function ring({ proposer, sharers }, { weights, total }) {
  const gap = Math.min(1.6, 30 / total);
  let next = 0;
  const arcs = weights.map((weight, id) => {
    const [start, length] = [next, (100 * weight) / total];
    next += length;
    const roles = (id === proposer ? ".leader" : "") + (sharers.includes(id) ? ".sharer" : "");
    const dashes = {
      "stroke-dasharray": `${length - gap} 100`,
      "stroke-dashoffset": -start - gap / 2,
    };
    const angle = (2 * Math.PI * (start + length / 2)) / 100;
    const label = { x: 40 * Math.sin(angle), y: -40 * Math.cos(angle) };
    return svg(
      `g${roles}`,
      svg("circle", { r: 40, pathLength: 100, transform: "rotate(-90)", ...dashes }),
      weights.length <= MAX_LABELLED && length > 3 && svg("text", label, id),
    );
  });
  const centre = { x: -17, y: -18, width: 34, height: 34 };
  const box = { viewBox: "-50 -50 100 100", "aria-hidden": true };
  return svg("svg.ring", box, arcs, icon("sealed", centre), icon("opened", centre));
}

/** `blocks` are the latest that this node opened, the newest first. */
export function validatorRows(node, blocks) {
  const history = blocks
    .filter(({ sharers }) => sharers.length)
    .slice(0, SHARE_HISTORY)
    .reverse();
  return roster(node).map(({ id, weight, region, connected }) => {
    const shared = history.map(({ sharers }) => sharers.includes(id));
    const label = `Its share was among those for ${shared.filter(Boolean).length} of ${shared.length} blocks`;
    const notes = [
      region,
      id === node.status.validator && "this node",
      !connected && "not connected",
    ];
    return h(
      `li.validator.${connected ? "online" : "offline"}`,
      h("div", h("b", `Validator ${id}`), h("span.quiet", notes.filter(Boolean).join(" · "))),
      h(
        "div.shares",
        { role: "img", "aria-label": label, title: label },
        shared.map((did) => h(did ? "i.given" : "i")),
      ),
      h(
        "div.weight",
        h("span", `weight ${weight}`),
        h("div", h("i", { style: { width: percent(weight, node.total) } })),
      ),
    );
  });
}
