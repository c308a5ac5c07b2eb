// Steps slowly through the life of the latest opened block. The real thing is too quick to see.

import { h, show } from "../dom.js";
import { duration, plural } from "../format.js";
import { accountLink, blockLink, card, empty } from "./common.js";
import { ciphertext, meaning } from "./envelope.js";
import { elapsed } from "./timeline.js";
import { ring, weightOf } from "./validators.js";

const ENVELOPES = 4;
const SHARES = {
  fast: "The order is final. The commit votes carried the decryption shares.",
  slow: "The order is final. Validators now send their decryption shares.",
  replay: "The order is final. This node fetched the block's key from a peer.",
};

const STEPS = [
  {
    key: "received",
    stage: "sealed",
    name: "Sealed",
    ms: 2600,
    text: () => "The leader orders envelopes that it cannot read.",
    plain: "The leader orders the envelopes, and can read them all.",
    caption: ({ proposer }) => `Validator ${proposer} proposes`,
  },
  {
    key: "certified",
    stage: "sealed",
    name: "Certified",
    ms: 2600,
    text: () => "A quorum votes for that order, still blind. These votes carry no shares.",
    plain: "A quorum votes for that order.",
    caption: (_, { quorum, total }) => `A quorum is weight ${quorum} of ${total}`,
  },
  {
    key: "committed",
    stage: "committed",
    name: "Committed",
    ms: 2600,
    text: ({ path }) => SHARES[path],
    plain: "The order is final.",
    caption: ({ sharers }, node) =>
      sharers.length ? `Shares of weight ${weightOf(sharers, node)} of ${node.total}` : "Committed",
  },
  {
    key: "opened",
    stage: "opened",
    name: "Opened",
    ms: 5000,
    text: () => "The shares open these envelopes and no others, too late to front-run them.",
    plain: "There is nothing to decrypt, so the block runs at once.",
    caption: ({ envelopes }) => `${plural(envelopes, "envelope")} opened`,
  },
];

export class Replay {
  #note = h("span", "In slow motion");
  #steps = STEPS.map((_, index) =>
    h("button", { type: "button", onclick: () => this.#choose(index) }),
  );
  #scene = h("div.scene", empty("No block has held a transaction yet."));
  #caption = h("figcaption");
  element = card(
    "The life of a block",
    this.#note,
    h("div.replay", this.#scene, h("div.steps", this.#steps)),
  );
  #node;
  #latest;
  #shown;
  #isRepeat = true;
  #step = 0;
  #timer;
  #paused = false;

  /** `onChosen` is called when the reader picks a step, which pauses the replay. */
  constructor(onChosen) {
    this.onChosen = onChosen;
  }

  offer(block, node) {
    [this.#latest, this.#node] = [block, node];
    if (!block) this.#label({ path: "fast" });
    else if (this.#isRepeat && block !== this.#shown) this.#go(0);
  }

  set paused(paused) {
    this.#paused = paused;
    this.element.classList.toggle("paused", paused);
    if (this.#shown) this.#enter(this.#step);
  }

  #choose(step) {
    if (!this.#shown) return;
    this.#step = step;
    this.onChosen();
  }

  #go(step) {
    if (step === 0) {
      this.#isRepeat = this.#latest === this.#shown;
      if (!this.#isRepeat) this.#draw(this.#latest);
    }
    this.#enter(step);
  }

  #enter(step) {
    const { key, ms, caption } = STEPS[step];
    this.#step = step;
    this.#scene.dataset.step = key;
    this.element.style.setProperty("--step-time", `${ms}ms`);
    this.#steps.forEach((button, index) => (button.ariaCurrent = index === step ? "step" : null));
    show(this.#caption, caption(this.#shown, this.#node));
    clearTimeout(this.#timer);
    if (this.#paused || !this.element.isConnected) return;
    this.#timer = setTimeout(() => this.#go((step + 1) % STEPS.length), ms);
  }

  #draw(block) {
    this.#shown = block;
    const letter = (transaction) =>
      h(
        "li",
        { style: { "--order": transaction.position } },
        h("span.position", transaction.position + 1),
        h("span.sender", transaction.envelope && accountLink(transaction.envelope.sender)),
        h("div.faces", ciphertext(transaction), meaning(transaction)),
      );
    const letters = block.transactions.slice(0, ENVELOPES).map(letter);
    const part = letters.length < block.envelopes && `The first ${letters.length} of `;
    const title = h(
      "header",
      h("b", "Block ", blockLink(block.height)),
      h("span", part, plural(block.envelopes, "envelope")),
    );
    this.#scene.replaceChildren(
      h("div.batch", title, h("ol", letters)),
      h("figure", ring(block, this.#node), this.#caption),
    );
    const took = duration(elapsed(block, "executed"));
    show(
      this.#note,
      block.path === "replay" ? "In slow motion" : `A real block, in slow motion. It took ${took}.`,
    );
    this.#label(block);
  }

  #label(block) {
    STEPS.forEach(({ key, stage, name, text, plain }, index) => {
      const at = block.path === "replay" ? null : elapsed(block, key);
      const explanation = this.#node.encrypts ? text(block) : plain;
      this.#steps[index].className = stage;
      show(
        this.#steps[index],
        h("b", name),
        h("time", at != null && duration(at)),
        h("span", explanation),
      );
    });
  }
}
