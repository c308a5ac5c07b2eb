// The small pieces that every page uses.

import { Refusal } from "../api.js";
import { h, show, svg } from "../dom.js";
import { count, sentence, short } from "../format.js";

/** The all-zero key, whose balances are the pool's reserves. */
export const POOL = "sotto1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqgjer5a";

const ICONS = {
  sealed: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  committed: "M3 8.5l3.5 3.5L13 4.5",
  opened: "M2 7h9v6.5H2zM9 7V4.5a2.5 2.5 0 0 1 5 0V6",
  failed: "M4 4l8 8M12 4l-8 8",
};

export function icon(stage, attributes = {}) {
  const box = { viewBox: "0 0 16 16", "aria-hidden": true, ...attributes };
  return svg(`svg.icon.${stage}`, box, svg("path", { d: ICONS[stage] }));
}

export const badge = (stage, text = stage) => h(`span.badge.${stage}`, icon(stage), sentence(text));

export const blockLink = (height) => h("a", { href: `#/block/${height}` }, count(height));

export const transactionLink = (id) => h("a.mono", { href: `#/tx/${id}`, title: id }, short(id));

export function accountLink(address, text = address === POOL ? "the pool" : short(address, 10)) {
  return h("a.mono", { href: `#/account/${address}`, title: address }, text);
}

export function card(title, note, ...content) {
  return h("section.card", h("header", h("h2", title), note && h("p", note)), content);
}

export const heading = (title, ...content) => h("header.heading", h("h1", title), content);

export const empty = (text) => h("p.empty", text);

export const problem = (text) => h("div.page", heading("Nothing here"), h("p.card.problem", text));

/** Pairs of a name and a value. A pair without a value is left out. */
export function facts(...pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false);
  return h(
    "dl.facts",
    given.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export const stat = (name, value, note) =>
  h("div.stat", h("span", name), h("b", value), h("span", note));

/** Pairs of a label and a route. A pair without a route is left out. */
export function pager(...pairs) {
  const links = pairs
    .filter(([, href]) => href)
    .map(([text, href]) => h("a.button", { href }, text));
  return links.length > 0 && h("nav.pager", links);
}

/** A page about one record, which it loads again and again until `isFinal` says it cannot change. */
export function recordPage({ title, load, render, isFinal = () => false }) {
  const element = h("div.page");
  let done = false;
  async function refresh(node) {
    if (done) return;
    try {
      const record = await load();
      show(element, render(record, node));
      done = isFinal(record);
    } catch (error) {
      const isAnswer =
        error instanceof Refusal && ["not_found", "bad_request"].includes(error.code);
      if (!isAnswer) throw error;
      show(element, problem(`${sentence(error.message)}.`));
      done = error.code === "bad_request";
    }
  }
  return { title, element, refresh };
}
