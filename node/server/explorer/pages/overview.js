// The live page.

import { h, show } from "../dom.js";
import { Feed, SAMPLE } from "../feed.js";
import { count, duration, plural } from "../format.js";
import { blockRows } from "../parts/blocks.js";
import { card, empty, stat } from "../parts/common.js";
import { sealedRow, transactionRow } from "../parts/envelope.js";
import { faucet } from "../parts/faucet.js";
import { Replay } from "../parts/replay.js";
import { elapsed } from "../parts/timeline.js";
import { roster, validatorRows } from "../parts/validators.js";

const BLOCK_ROWS = 7;

export function overviewPage() {
  const feed = new Feed();
  const replay = new Replay(() => setPaused(true));
  const pause = h(
    "button.button.pause",
    { type: "button", onclick: () => setPaused(!paused) },
    "Pause",
  );
  const sender = faucet(() => setPaused(false));
  const stats = h("div.stats");
  const waiting = h("span");
  const [mempool, opened, blocks, validators] = ["mempool", "opened", "blocks", "validators"].map(
    (id) => h("ul.rows", { id }),
  );
  let paused = false;

  function setPaused(value) {
    replay.paused = paused = value;
    show(pause, paused ? "Resume" : "Pause");
  }

  async function refresh(node) {
    if (paused) return;
    await feed.refresh(node.status);
    if (paused) return;
    const orElse = (rows, text) => (rows.length ? rows : h("li", empty(text)));
    const batches = [...feed.proposals.filter(({ envelopes }) => envelopes), ...feed.batches];
    // The feed is read in several requests, so a block may have been committed between two.
    const distinct = [...new Map(batches.map((block) => [block.id, block])).values()];
    sender.hidden = !node.status.faucet;
    replay.offer(feed.featured, node);
    show(stats, figures(feed, node));
    show(waiting, `${count(feed.mempool.total)} waiting · all that an observer sees`);
    show(mempool, orElse(mempoolRows(feed), "No envelope is waiting."));
    show(
      opened,
      orElse(
        feed.opened.map((one) => transactionRow(one)),
        "Nothing has been opened yet.",
      ),
    );
    show(blocks, orElse(blockRows(distinct.slice(0, BLOCK_ROWS)), "Every block so far is empty."));
    show(validators, validatorRows(node, feed.witnessed));
  }

  const legend = ["sealed", "committed", "opened"].map((stage) => h(`span.key.${stage}`, stage));
  const element = h(
    "div.page",
    h(
      "header.hero",
      h(
        "div",
        h("h1", "Ordered first. ", h("em", "Revealed after.")),
        h(
          "p",
          "An encrypted mempool hides what a transaction does until its place in the chain is final.",
        ),
      ),
      h("div.actions", sender, pause),
    ),
    stats,
    replay.element,
    h(
      "div.columns",
      card("Mempool", waiting, mempool),
      card("Opened", "The latest transactions to run", opened),
      card("Blocks with envelopes", legend, blocks),
      card(
        "Validators",
        [h("span.key.committed", "its share helped open a recent block")],
        validators,
      ),
    ),
  );
  return { title: "Live", element, refresh };
}

/** Envelopes wait for moments only, so spare rows show the ones that have just left. */
function mempoolRows({ mempool, opened }) {
  const gone = new Set(opened.map(({ id }) => id));
  const pending = mempool.transactions
    .filter(({ id }) => !gone.has(id))
    .map((one) => sealedRow(one));
  const left = opened.map((one) => sealedRow(one, h("span.badge", "Has left")));
  return [...pending, ...left].slice(0, SAMPLE);
}

function figures(feed, node) {
  const { status, quorum, total } = node;
  const latencies = feed.witnessed.map((block) => elapsed(block, "executed")).sort((a, b) => a - b);
  const median = latencies.length ? duration(latencies[latencies.length >> 1]) : "–";
  const online = roster(node).filter(({ connected }) => connected).length;
  const rate = status.ready ? feed.transactionsPerSecond : 0;
  return [
    stat("Height", count(status.committed_height), `executed ${count(status.executed_height)}`),
    stat(
      "Transactions a second",
      rate > 0 && rate < 10 ? rate.toFixed(1) : count(Math.round(rate)),
      "over the latest blocks",
    ),
    stat("Proposal to execution", median, `median of ${plural(latencies.length, "block")}`),
    stat(
      "Validators connected",
      `${online} of ${node.weights.length}`,
      `quorum: weight ${quorum} of ${total}`,
    ),
    stat("Encryption", status.backend, `${status.kernel} kernel`),
  ];
}
