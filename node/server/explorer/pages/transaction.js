// One transaction: what was public from the start, beside what its opening revealed.

import { get } from "../api.js";
import { h } from "../dom.js";
import { asset, count, date, sentence, short } from "../format.js";
import {
  accountLink,
  blockLink,
  card,
  empty,
  facts,
  heading,
  recordPage,
} from "../parts/common.js";
import { memo, otherAsset, statusBadge } from "../parts/envelope.js";

const NOT_OPENED = {
  pending:
    "It waits in the mempool. What it does will show once its block is committed and opened.",
  committed: "Its place is final. Its block is being opened.",
  dropped:
    "It left this node's mempool unopened. Another leader can commit it until it expires or its nonce is used.",
};

export function transactionPage(id) {
  return recordPage({
    title: `Transaction ${short(id)}`,
    load: () => get(`transactions/${id}`),
    isFinal: ({ outcome }) => outcome != null,
    render: (transaction) => [
      heading("Transaction", statusBadge(transaction), h("p.mono", transaction.id)),
      h(
        "div.columns",
        card(
          "The envelope",
          "Public from the start",
          transaction.envelope
            ? outside(transaction.envelope)
            : empty("This node no longer has it."),
        ),
        card("Inside", "Revealed after the commit", inside(transaction)),
      ),
    ],
  });
}

function outside({ sender, nonce, fee, expiry, ciphertext }) {
  return facts(
    ["Sender", accountLink(sender, sender)],
    ["Nonce", count(nonce)],
    ["Fee", asset(fee, "token")],
    ["Expiry", date(expiry)],
    [
      "Ciphertext",
      [`${count(ciphertext.length / 2)} bytes`, h("div.cipher.whole", { tabindex: 0 }, ciphertext)],
    ],
  );
}

function inside({ status, height, position, outcome, action, bought }) {
  const { transfer, swap } = action ?? {};
  const known = facts(
    ["Action", action && (transfer ? "Transfer" : "Swap with the pool")],
    ["Amount", transfer && h("b", asset(transfer.amount, "token"))],
    ["Recipient", transfer && accountLink(transfer.to, transfer.to)],
    ["Memo", transfer?.memo ? memo(transfer.memo) : null],
    ["Sells", swap && h("b", asset(swap.amount, swap.sell))],
    ["For at least", swap && asset(swap.min_out, otherAsset(swap.sell))],
    ["Bought", bought && h("b", asset(bought, otherAsset(swap.sell)))],
    ["Outcome", outcome && sentence(outcome)],
    ["Place", height && [`Number ${count(position + 1)} in block `, blockLink(height)]],
  );
  return [known, !outcome && empty(NOT_OPENED[status])];
}
