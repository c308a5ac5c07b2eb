// Picks the page that the URL names, and refreshes it once a second.
//
// A page is `{title, element, refresh(node)}`. One refresh runs at a time, so the rate of requests
// does not depend on the chain's, and a node that restarts needs no special handling.

import { Refusal, Unreachable, get } from "./api.js";
import { h, show } from "./dom.js";
import { short } from "./format.js";
import { accountPage } from "./pages/account.js";
import { blockPage } from "./pages/block.js";
import { blocksPage } from "./pages/blocks.js";
import { overviewPage } from "./pages/overview.js";
import { transactionPage } from "./pages/transaction.js";
import { problem } from "./parts/common.js";
import { bindSearch } from "./search.js";
import { bindTheme } from "./theme.js";

const REFRESH_MS = 1000;
const ROUTES = [
  [/^(?:#\/?)?$/, overviewPage],
  [/^#\/blocks(?:\/(\d+))?$/, blocksPage],
  [/^#\/block\/(\d+)(?:\/(\d+))?$/, blockPage],
  [/^#\/tx\/(\w+)$/, transactionPage],
  [/^#\/account\/(\w+)(?:\/(\d+))?$/, accountPage],
];

const $ = (selector) => document.querySelector(selector);
let page, chain, wake;

function mount() {
  const [pattern, make] = ROUTES.find(([pattern]) => pattern.test(location.hash)) ?? [];
  page = make?.(...pattern.exec(location.hash).slice(1)) ?? {
    title: "Not found",
    element: problem("The explorer has no such page."),
    refresh() {},
  };
  document.title = `${page.title} · Sotto explorer`;
  $("main").replaceChildren(page.element);
  scrollTo(0, 0);
  wake?.();
}

async function refresh() {
  const status = await get("status");
  if (chain?.id !== status.chain_id) {
    const wasReset = chain != null;
    chain = await get("chain");
    if (wasReset) mount();
  }
  const weights = chain.spec.validators.map(({ weight }) => weight);
  const total = weights.reduce((sum, weight) => sum + weight);
  const quorum = Math.floor((2 * total) / 3) + 1;
  const node = { status, weights, total, quorum, encrypts: status.backend !== "plaintext" };
  await page.refresh(node);
  describe(node);
}

function describe({ status, encrypts }) {
  const role = status.validator == null ? "a follower" : `validator ${status.validator}`;
  const place = status.region ? ` in ${status.region}` : "";
  show(
    $("#node"),
    `Seen by ${role}${place} · chain ${short(status.chain_id)} · Sotto ${status.version}`,
  );
  announce(
    status.ready ? "Live" : "Waiting",
    !status.ready &&
      "This node is not keeping up with new blocks: it is catching up, or too few validators are online.",
    !encrypts &&
      "This chain runs the plaintext baseline. Its envelopes are not encrypted: anyone can read them in the mempool.",
  );
}

function announce(state, ...notices) {
  $("#connection").dataset.state = state;
  show($("#connection"), state);
  show(
    $("#notices"),
    notices.filter(Boolean).map((text) => h("p.notice", text)),
  );
}

function fail(error) {
  if (error instanceof Unreachable) {
    announce("Offline", "The node does not answer. This page resumes when it does.");
  } else if (error instanceof Refusal) {
    announce("Waiting", `The node says: ${error.message}.`);
  } else {
    reportError(error);
  }
}

bindSearch($("#search"));
bindTheme($("#theme"));
addEventListener("hashchange", mount);
document.addEventListener("visibilitychange", () => wake());
mount();
for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  if (!document.hidden) await refresh().catch(fail);
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, REFRESH_MS))]);
}
