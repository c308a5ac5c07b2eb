// When a block reached each stage on this node.

import { h } from "../dom.js";
import { duration, percent } from "../format.js";

const STAGES = [
  ["received", "Received"],
  ["voted", "Voted for"],
  ["certified", "Certified"],
  ["precomputed", "Precomputed"],
  ["committed", "Committed"],
  ["share_quorum", "Quorum of shares"],
  ["opened", "Opened"],
  ["executed", "Executed"],
];

/** Microseconds since the proposal, or null if skipped. The leader's clock may be ahead of ours. */
export function elapsed({ time, timeline }, stage) {
  return timeline?.[stage] == null ? null : Math.max(0, timeline[stage] - time);
}

/** An empty block has no opening. */
function milestones(block) {
  const executed = elapsed(block, "executed");
  const opened = elapsed(block, "opened") ?? executed;
  return { committed: elapsed(block, "committed") ?? opened, opened, executed };
}

/** The time that an executed block spent sealed, committed and opened, as parts of `scale`. */
export function phaseBar(block, scale) {
  const { committed, opened, executed } = milestones(block);
  const phases = { sealed: committed, committed: opened - committed, opened: executed - opened };
  const part = ([stage, time]) =>
    h(`i.${stage}`, {
      title: `${duration(time)} ${stage}`,
      style: { width: percent(time, scale || 1) },
    });
  return h("div.phases", Object.entries(phases).map(part));
}

export function timeline(block) {
  const { committed, opened, executed } = milestones(block);
  const total = executed || 1;
  const reached = STAGES.map(([key, name]) => ({ name, at: elapsed(block, key) }))
    .filter(({ at }) => at != null)
    .sort((a, b) => a.at - b.at);
  const row = ({ name, at }, index) => {
    const from = reached[index - 1]?.at ?? 0;
    const stage = at <= committed ? "sealed" : at <= opened ? "committed" : "opened";
    const style = { left: percent(from, total), width: percent(at - from, total) };
    return h(`li.${stage}`, h("span", name), h("div", h("i", { style })), h("b", duration(at)));
  };
  return h("ol.timeline", reached.map(row));
}
