// A button that has the node's faucet send a transfer, so that a quiet chain has one to show.

import { post } from "../api.js";
import { h, show } from "../dom.js";
import { sentence } from "../format.js";
import { transactionLink } from "./common.js";

/** The SHA-256 of "sotto explorer", so that no one has its key. */
const RECIPIENT = "sotto189l20tnkst3xnls5tpga29wud8ydlmahtqsc6xqc84ga2u7uh4xsd4ehse";

export function faucet(onSent) {
  const result = h("span.quiet", { role: "status" });
  const button = h(
    "button.button.primary",
    { type: "button", onclick: send },
    "Send a test transfer",
  );
  async function send() {
    button.disabled = true;
    try {
      const { id } = await post("faucet", { address: RECIPIENT });
      show(result, "Sent ", transactionLink(id));
      onSent();
    } catch (error) {
      show(result, sentence(error.message));
    }
    button.disabled = false;
  }
  return h("div.faucet", { hidden: "" }, result, button);
}
