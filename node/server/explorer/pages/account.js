// One account: its balances, and a page of its history.

import { get } from "../api.js";
import { h } from "../dom.js";
import { amount, count, short } from "../format.js";
import { POOL, card, empty, heading, pager, recordPage, stat } from "../parts/common.js";
import { transactionRow } from "../parts/envelope.js";

export function accountPage(address, from) {
  let history, historyOf;
  async function load() {
    const account = await get(`accounts/${address}`);
    // A page of history reads many blocks, so it is fetched again only if the account has changed.
    const state = [account.balance, account.gold, account.nonce].join();
    if (state !== historyOf) history = await get(`accounts/${address}/transactions`, { from });
    historyOf = state;
    return { account, ...history };
  }
  const render = ({ account, transactions, next }) => {
    const rows = transactions.map((one) => transactionRow(one, account.address));
    return [
      heading(account.address === POOL ? "The pool" : "Account", h("p.mono", account.address)),
      h(
        "div.stats",
        stat("Tokens", amount(account.balance), "for transfers and fees"),
        stat("Gold", amount(account.gold), "traded with the pool"),
        stat("Sent", count(account.nonce), "envelopes that have run"),
        stat("On the way", count(account.next_nonce - account.nonce), "sent, and not yet run"),
      ),
      card(
        "History",
        "A sealed payment to this account shows only once it has run",
        rows.length ? h("ul.rows", rows) : empty("No transactions yet."),
      ),
      pager(
        ["Latest", from && `#/account/${address}`],
        ["Older", next != null && `#/account/${address}/${next}`],
      ),
    ];
  };
  return recordPage({ title: `Account ${short(address, 10)}`, load, render });
}
