// One block: its timeline, the shares that opened it, and a page of its transactions.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, date, plural } from "../format.js";
import { blockBadge } from "../parts/blocks.js";
import { card, empty, facts, heading, pager, recordPage } from "../parts/common.js";
import { transactionRow } from "../parts/envelope.js";
import { timeline } from "../parts/timeline.js";
import { roster, weightOf } from "../parts/validators.js";

const PAGE = 25;
const PATHS = {
  fast: "Fast path: shares that came with the commit votes",
  slow: "Slow path: shares sent after the commit",
  replay: "A peer's opening, checked",
};

export function blockPage(height, skipped = "0") {
  const offset = Number(skipped);
  return recordPage({
    title: `Block ${count(height)}`,
    load: () => get(`blocks/${height}`, { offset, limit: PAGE }),
    isFinal: (block) => block.state_root != null,
    render: (block, node) => [
      heading(
        `Block ${count(block.height)}`,
        blockBadge(block),
        pager(
          ["Previous", block.height > 0 && `#/block/${block.height - 1}`],
          ["Next", `#/block/${block.height + 1}`],
        ),
      ),
      h(
        "div.columns",
        card("Header", null, header(block, node)),
        card(
          "Timeline",
          "Since the proposal, on this node",
          block.timeline ? timeline(block) : empty("This node has not executed it."),
        ),
      ),
      ...(block.envelopes > 0 ? transactions(block, offset) : []),
    ],
  });
}

function header(block, node) {
  const validators = roster(node);
  const name = (id) => [`Validator ${id}`, validators[id].region].filter(Boolean).join(", ");
  const { sharers } = block;
  return facts(
    ["Id", h("span.mono", block.id)],
    ["Proposed", date(block.time)],
    ["Leader", block.proposer != null && `${name(block.proposer)}, in round ${count(block.round)}`],
    ["Opening", node.encrypts && PATHS[block.path]],
    [
      "Shares",
      sharers.length > 0 &&
        `Validators ${sharers.join(", ")}: weight ${weightOf(sharers, node)} of ${node.total}`,
    ],
    ["State root", block.state_root && h("span.mono", block.state_root)],
  );
}

function transactions({ height, envelopes, transactions }, offset) {
  const end = offset + transactions.length;
  const range =
    transactions.length > 0 && `${count(offset + 1)} to ${count(end)}, in their final order`;
  return [
    card(
      plural(envelopes, "transaction"),
      range,
      h(
        "ol.rows",
        transactions.map((one) => transactionRow(one)),
      ),
    ),
    pager(
      ["Earlier", offset > 0 && `#/block/${height}/${Math.max(0, offset - PAGE)}`],
      ["Later", end < envelopes && `#/block/${height}/${end}`],
    ),
  ];
}
