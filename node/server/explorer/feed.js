// The overview's data: a bounded sample of what is newest, however fast the chain goes.

import { get } from "./api.js";

/** Transactions in each list. */
export const SAMPLE = 5;
/** Covers a second of blocks at the default interval. */
const PAGE_BLOCKS = 25;
/** How far a page reaches past execution, so that a lagging node still shows opened blocks. */
const MAX_UNEXECUTED = 3;
const MAX_RECENT = 256;
const MAX_BATCHES = 20;
const RATE_WINDOW_MICROS = 10e6;

const isExecuted = (block) => block.timeline != null;

export class Feed {
  mempool = { total: 0, transactions: [] };
  proposals = [];
  /** Blocks without a gap between them. Like every list here, the newest first. */
  recent = [];
  /** Blocks that hold envelopes. */
  batches = [];
  /** Transactions that have run. */
  opened = [];
  /** The latest block that was opened, with its first transactions. */
  featured = null;

  async refresh(status) {
    [this.mempool, this.proposals] = await Promise.all([
      get("mempool", { limit: SAMPLE }),
      get("proposals"),
    ]);
    await this.#readNewBlocks(status);
    await this.#findLastBatch(status.last_batch_time);
    await this.#sampleOpened();
  }

  get transactionsPerSecond() {
    const newest = this.recent[0];
    const blocks = this.recent.filter(({ time }) => newest.time - time <= RATE_WINDOW_MICROS);
    if (blocks.length < 2) return 0;
    const span = newest.time - blocks.pop().time;
    return (1e6 * blocks.reduce((sum, block) => sum + block.envelopes, 0)) / span;
  }

  /** The batches that this node opened itself. A replayed one's times say how long it was away. */
  get witnessed() {
    return this.batches.filter((block) => isExecuted(block) && block.path !== "replay");
  }

  async #readNewBlocks(status) {
    const settled = this.recent.filter(isExecuted);
    const top = Math.min(status.committed_height, status.executed_height + MAX_UNEXECUTED);
    const missing = top - (settled[0]?.height ?? -1);
    if (missing === 0) return;
    // A node whose data was deleted starts again from a lower height.
    const limit = missing < 0 ? PAGE_BLOCKS : Math.min(missing, PAGE_BLOCKS);
    const { blocks } = await get("blocks", { before: top + 1, limit });
    const joins = blocks.at(-1)?.parent === settled[0]?.id;
    this.recent = [...blocks, ...(joins ? settled : [])].slice(0, MAX_RECENT);
    this.#addBatches(blocks);
  }

  /** On a quiet chain the last batch may lie under any number of empty blocks. Times only rise. */
  async #findLastBatch(time) {
    const oldest = this.recent.at(-1);
    if (!oldest || time >= oldest.time || time <= (this.batches[0]?.time ?? 0)) return;
    let [low, high] = [1, oldest.height];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const block = await get(`blocks/${middle}`, { limit: 1 });
      [low, high] = block.time < time ? [middle + 1, high] : [low, middle];
    }
    this.#addBatches((await get("blocks", { before: low + 1, limit: PAGE_BLOCKS })).blocks);
  }

  #addBatches(blocks) {
    const known = [
      ...this.batches.filter(isExecuted),
      ...blocks.filter((block) => block.envelopes),
    ];
    const distinct = new Map(known.map((block) => [block.height, block]));
    this.batches = [...distinct.values()].sort((a, b) => b.height - a.height).slice(0, MAX_BATCHES);
  }

  async #sampleOpened() {
    const isNew = (block) => isExecuted(block) && block.height > (this.featured?.height ?? 0);
    const blocks = [];
    let room = SAMPLE;
    for (const { height } of this.batches.filter(isNew)) {
      if (room === 0) break;
      blocks.push(await get(`blocks/${height}`, { limit: room }));
      room -= blocks.at(-1).transactions.length;
    }
    this.featured = blocks[0] ?? this.featured;
    this.opened = [...blocks.flatMap((block) => block.transactions), ...this.opened].slice(
      0,
      SAMPLE,
    );
  }
}
