// One transaction, as an observer sees it before and after its block is opened.

import { h } from "../dom.js";
import { amount, asset, count, date } from "../format.js";
import { accountLink, badge, blockLink, transactionLink } from "./common.js";

/** More than the widest row shows. */
const CIPHER_DIGITS = 160;

export const otherAsset = (name) => (name === "token" ? "gold" : "token");

export function statusBadge({ status, outcome, reason }) {
  if (status === "pending") return badge("sealed");
  if (status === "committed") return badge("committed");
  return status === "executed" ? badge("opened") : badge("failed", outcome ?? reason);
}

export function ciphertext({ envelope }) {
  return h(
    "div.cipher",
    { "aria-label": "Ciphertext" },
    envelope?.ciphertext.slice(0, CIPHER_DIGITS),
  );
}

/** `bdi` keeps a memo's direction marks from reordering the text around it. */
export const memo = (text) => h("bdi.memo", text);

/** `reader` is the account whose history is shown, if any. */
export function meaning({ action, bought, status, envelope }, reader) {
  const { transfer, swap } = action ?? {};
  const line = (...content) => h("div.meaning", content);
  const verb = (did, tried) => (status === "executed" ? `${did} ` : `Tried to ${tried} `);
  if (transfer) {
    const sum = h("b", asset(transfer.amount, "token"));
    const text =
      transfer.to === reader && envelope.sender !== reader
        ? h("span", "Received ", sum)
        : h("span", verb("Sent", "send"), sum, " to ", accountLink(transfer.to));
    return line(text, transfer.memo !== "" && memo(transfer.memo));
  }
  if (swap) {
    const sold = h("b", asset(swap.amount, swap.sell));
    const got = h("b", asset(bought ?? swap.min_out, otherAsset(swap.sell)));
    return line(h("span", verb("Swapped", "swap"), sold, bought ? " for " : " for at least ", got));
  }
  return line(h("span.quiet", "It held no valid action"));
}

/** The public fields alone, whatever else is known by now. */
export function sealedRow(transaction, mark = badge("sealed")) {
  const { nonce, fee } = transaction.envelope ?? {};
  const terms = fee && `nonce ${count(nonce)} · fee ${amount(fee)}`;
  return row(transaction, terms, mark, ciphertext(transaction));
}

export function transactionRow(transaction, reader) {
  if (transaction.outcome == null) return sealedRow(transaction, statusBadge(transaction));
  const { height, time } = transaction;
  const place = ["block ", blockLink(height), time && ` · ${date(time)}`];
  return row(transaction, place, statusBadge(transaction), meaning(transaction, reader));
}

function row({ id, envelope }, detail, mark, body) {
  const sender = envelope && h("span", "from ", accountLink(envelope.sender));
  const fields = h("div.fields", transactionLink(id), sender, h("span", detail));
  return h("li.envelope", { "data-id": id }, fields, mark, body);
}
