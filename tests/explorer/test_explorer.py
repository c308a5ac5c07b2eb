"""The explorer in headless Chromium, against real nodes. Run it with .ci/explorer."""

import signal
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

from support import Browser, Chain, until

MARKUP = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>&amp;'
# As long as a memo can be, with nowhere to break a line.
MEMO = MARKUP.ljust(256, "W")
WAIT = ("--timeout", "600")
SEND = ("send", "--from", "alice", "--to", "bob", "--expires-in", "900")

OVERFLOWING = """
    const width = document.documentElement.clientWidth;
    const boxes = [...document.querySelectorAll("body *")];
    const edge = (element) => element.parentElement.closest(".card")?.getBoundingClientRect().right;
    return boxes
        .filter((element) => element.getBoundingClientRect().right > (edge(element) ?? width) + 1)
        .map((element) => element.outerHTML.slice(0, 80))
        .concat(document.documentElement.scrollWidth > width ? ["the page"] : []);
"""


class Explorer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(STACK.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        cls.chain, cls.browser = Chain(STACK, folder), Browser(STACK, folder)
        cls.chain.start_all()
        cls.alice, cls.bob = (cls.chain.wallet("new", name)["address"] for name in ("alice", "bob"))
        cls.chain.wallet("faucet", "alice", *WAIT)

    def setUp(self):
        self.browser.driver.get("about:blank")
        self.browser.complaints()
        self.chain.start_all()
        self.browser.resize(1280)
        self.browser.driver.get(self.chain.url)
        self.browser.wait_for("#connection", "Live")

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])

    def assert_console_holds_only(self, expected):
        self.assertEqual([line for line in self.browser.complaints() if expected not in line], [])

    def pay(self):
        return self.chain.wallet(*SEND, *WAIT, "--amount", "1.5", "--memo", MEMO)

    def pages(self, transaction):
        """Opens each page that shows `transaction`, and yields once it does."""
        for route, shown in [
            ("#/", "#opened .memo"),
            (f"#/tx/{transaction['id']}", ".facts .memo"),
            (f"#/block/{transaction['height']}", ".rows .memo"),
            (f"#/account/{self.bob}", ".rows .memo"),
        ]:
            self.open(route)
            self.browser.wait_for(shown, MEMO)
            yield route

    def open(self, route):
        """Returns once the page before is gone."""
        script = """
            const [route, done] = arguments;
            if (location.hash === route) return done();
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = route;
        """
        self.browser.driver.execute_async_script(script, route)

    def test_a_transfer_appears_sealed_and_then_opened(self):
        browser, secrets = self.browser, ["731.942857", "the owl leaves at midnight"]
        self.chain.kill(1)
        sent = self.chain.wallet(*SEND, "--amount", secrets[0], "--memo", secrets[1], "--no-wait")
        row = f"[data-id='{sent['id']}']"
        ciphertext = self.chain.get(f"transactions/{sent['id']}")["envelope"]["ciphertext"]
        browser.wait_for(f"#mempool {row} .badge", "Sealed")
        self.assertIn(ciphertext[:64], browser.text(f"#mempool {row}"))
        browser.wait_for("#validators .offline", "Validator 1")
        for secret in secrets:
            self.assertNotIn(secret, browser.driver.page_source)
        browser.search(sent["id"])
        browser.wait_for(".heading .badge", "Sealed")
        for secret in [*secrets, self.bob]:
            self.assertNotIn(secret, browser.driver.page_source)

        self.chain.start_all()
        browser.wait_for(".heading .badge", "Opened")
        for secret in [*secrets, self.bob]:
            self.assertIn(secret, browser.text("main"))
        self.open("#/")
        browser.wait_for(f"#opened {row}", f"Sent {secrets[0]} tokens")
        height = self.chain.get(f"transactions/{sent['id']}")["height"]
        browser.wait_for(f"#blocks [data-height='{height}'] .badge", "Opened")

    def test_a_block_shows_its_timeline_and_whose_shares_opened_it(self):
        height = self.pay()["height"]
        self.browser.search(f" #{height} ")
        self.browser.wait_for(".timeline", "Executed")
        block = self.chain.get(f"blocks/{height}")
        self.assertIn(block["state_root"], self.browser.text(".facts"))
        # A node that falls behind may take its peer's opening, and then has no shares to show.
        shown = "A peer's opening" if block["path"] == "replay" else "Validators 0, 1: weight 2 of 2"
        self.assertIn(shown, self.browser.text(".facts"))

    def test_a_swap_shows_what_it_sold_and_bought(self):
        swap = self.chain.wallet("swap", "--from", "alice", "--sell", "token", "--amount", "3", *WAIT)
        self.browser.wait_for(f"#opened [data-id='{swap['id']}']", f"3 tokens for {swap['bought']} gold")
        self.browser.search(swap["id"])
        self.browser.wait_for(".facts", f"Bought{swap['bought']} gold")

    def test_a_memo_holding_html_stays_text(self):
        for route in self.pages(self.pay()):
            self.assertEqual(self.browser.run("return document.querySelector('.memo *')"), None, route)
        self.assertIsNone(self.browser.run("return window.hacked"))

    def test_the_policy_refuses_to_parse_text_as_html(self):
        script = "try { document.createElement('p').innerHTML = 'x' } catch (e) { return e.name }"
        self.assertEqual(self.browser.run(script), "TypeError")
        until("the refusal in the console", self.browser.complaints)

    def test_nothing_overflows_on_a_phone(self):
        self.browser.resize(320)
        for route in self.pages(self.pay()):
            self.assertEqual(self.browser.run(OVERFLOWING), [], route)
        self.open("#/blocks")
        self.browser.wait_for(".block", "envelope")
        self.assertEqual(self.browser.run(OVERFLOWING), [])

    def test_search_finds_an_account_and_explains_what_it_cannot_find(self):
        browser = self.browser
        browser.search(self.alice.upper())
        browser.wait_for(".heading", self.alice)
        browser.wait_for(".rows", "Received 1,000 tokens")
        browser.search("alice")
        hint = browser.run("return document.querySelector('#search input').validationMessage")
        self.assertIn("block height", hint)
        browser.search(self.alice[:-1])
        browser.wait_for(".problem", "checksum")
        refusals = until("the refusal in the console", browser.complaints)
        self.assertEqual([line for line in refusals if "status of 400" not in line], [])

    def test_the_replay_opens_the_test_transfer_only_in_its_last_step(self):
        browser = self.browser

        def press():
            """A faucet pushes back while its chain is slow. A disabled button ignores the click."""
            return browser.run(
                """const sent = document.querySelector(".faucet a");
                if (!sent) document.querySelector(".faucet button").click();
                return sent != null"""
            )

        until("the faucet's transfer", press)
        self.assert_console_holds_only("status of 503")
        browser.wait_for(".batch .meaning", "Sent 1,000 tokens")
        visibility = "return getComputedStyle(document.querySelector('.batch .meaning')).visibility"
        for step, expected in [(3, "hidden"), (4, "visible")]:
            browser.click(f".steps button:nth-child({step})")
            self.assertEqual(browser.run(visibility), expected)
            self.assertEqual(browser.text(".pause"), "Resume")

    def test_the_page_recovers_when_its_node_restarts(self):
        browser = self.browser
        browser.run("window.sameVisit = true")
        self.chain.kill(0)
        browser.wait_for("#connection", "Offline")
        self.chain.start_all()
        sent = self.pay()
        browser.wait_for(f"#opened [data-id='{sent['id']}']", "Sent 1.5 tokens")
        browser.wait_for("#connection", "Live")
        self.assertTrue(browser.run("return window.sameVisit"))
        # The browser itself logs each request that found no node.
        self.assert_console_holds_only("net::ERR_")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as STACK:
        unittest.main(failfast=True)
