// Every block, a page at a time.

import { get } from "../api.js";
import { h } from "../dom.js";
import { blockRows } from "../parts/blocks.js";
import { card, heading, pager, recordPage } from "../parts/common.js";

export function blocksPage(before) {
  return recordPage({
    title: "Blocks",
    load: () => get("blocks", { before }),
    // The newest page stands still too: its rows would move too fast to pick one.
    isFinal: ({ blocks }) => blocks.every((block) => block.state_root),
    render: ({ blocks, next }, { status }) => [
      heading("Blocks"),
      card(
        "The newest first",
        "From proposal to execution, on this node",
        h("ul.rows", blockRows(blocks)),
      ),
      pager(
        ["Latest", before ? "#/blocks" : `#/blocks/${status.committed_height + 1}`],
        ["Older", next && `#/blocks/${next}`],
      ),
    ],
  });
}
