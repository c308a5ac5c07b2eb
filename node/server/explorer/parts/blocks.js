// A table of blocks, proposed or committed.

import { h } from "../dom.js";
import { clock, count, duration, plural } from "../format.js";
import { badge, blockLink } from "./common.js";
import { elapsed, phaseBar } from "./timeline.js";

const isProposal = (block) => "certified" in block;

export function blockBadge(block) {
  if (isProposal(block)) return badge("sealed");
  if (block.envelopes === 0) return h("span.badge", block.height === 0 ? "Genesis" : "Empty");
  return badge(block.timeline ? "opened" : "committed");
}

export function blockRows(blocks) {
  const isTimed = (block) => block.timeline != null && block.path !== "replay";
  const scale = Math.max(...blocks.filter(isTimed).map((block) => elapsed(block, "executed")));
  const progress = (block) =>
    isTimed(block)
      ? [phaseBar(block, scale), h("b", duration(elapsed(block, "executed")))]
      : h("span.quiet.awaiting", untimed(block));
  return blocks.map((block) =>
    h(
      "li.block",
      { "data-height": block.height },
      isProposal(block) ? h("span", count(block.height)) : blockLink(block.height),
      blockBadge(block),
      h("span", plural(block.envelopes, "envelope")),
      h("span.quiet.wide", clock(block.time)),
      progress(block),
    ),
  );
}

function untimed(block) {
  if (isProposal(block)) return block.certified ? "Awaits commit votes" : "Awaits votes";
  if (block.path === "replay") return "Fetched from a peer";
  return block.state_root ? "" : "Awaits its opening";
}
