"""A small chain and a browser, both on loopback. An ExitStack stops whatever they start."""

import json
import os
import random
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

SOTTO = Path(os.environ["SOTTO_BINARY"]).resolve(strict=True)
PATIENCE_SECONDS = 180
VALIDATORS = 2

os.environ["no_proxy"] = "*"


def until(what, condition):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return value


def free_ports(count):
    """The first of `count` free ports, below those that the kernel gives outgoing connections."""
    for first in random.sample(range(10_000, 20_000, count), 100):
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
        except OSError:
            continue
    raise AssertionError("found no free ports")


def stop(process):
    process.terminate()
    try:
        process.wait(PATIENCE_SECONDS)
    finally:
        process.kill()


class Chain:
    """Two validators, so that stopping one holds every envelope in the other's mempool."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.running = stack, folder, {}
        self.log = folder / "output.log"
        manifest = folder / "testnet" / "testnet.json"
        testnet = self.spawn(
            *("testnet", "--dir", manifest.parent, "--base-port", free_ports(2 * VALIDATORS)),
            *("--validators", VALIDATORS, "--backend", "btx", "--block-size", 16),
            *("--regions", "us-east-1,ca-central-1"),
        )
        until("the testnet", lambda: manifest.exists() or testnet.poll() is not None)
        assert manifest.exists(), self.log.read_text()
        self.nodes = json.loads(manifest.read_text())["nodes"]
        self.url = self.nodes[0]["rpc"].rstrip("/")
        # From here on the nodes are this process's children, so it knows when one has ended.
        stop(testnet)

    def spawn(self, *arguments):
        with self.log.open("a") as log:
            command = [SOTTO, *map(str, arguments)]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.stack.callback(stop, process)
        return process

    def start_all(self):
        for index, node in enumerate(self.nodes):
            if index not in self.running:
                self.running[index] = self.spawn("node", "--home", node["home"])
        until("a live chain", self.is_ready)

    def kill(self, index):
        process = self.running.pop(index)
        process.kill()
        process.wait()

    def is_ready(self):
        assert all(node.poll() is None for node in self.running.values()), self.log.read_text()
        try:
            return self.get("status")["ready"]
        except OSError:
            return False

    def get(self, route):
        with urllib.request.urlopen(f"{self.url}/v1/{route}", timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)

    def wallet(self, *arguments):
        settings = {"SOTTO_RPC": self.url, "SOTTO_HOME": str(self.folder / "wallet")}
        environment = os.environ | settings | {"SOTTO_PASSWORD": "a test's password"}
        command = [SOTTO, "wallet", *arguments, "--json"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


class Browser:
    def __init__(self, stack, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in [
            "--headless=new",
            # Chromium's sandbox cannot start as root, which CI is.
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder / 'profile'}",
        ]:
            options.add_argument(flag)
        environment = os.environ | {"HOME": str(folder), "TMPDIR": str(folder)}
        service = Service(shutil.which("chromedriver"), env=environment)
        self.driver = webdriver.Chrome(service=service, options=options)
        stack.callback(self.driver.quit)
        self.driver.set_script_timeout(PATIENCE_SECONDS)
        self.run = self.driver.execute_script

    def resize(self, width):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def text(self, selector):
        """Read in one step, since the page may replace an element at any moment."""
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return "\n".join(self.run(script, selector))

    def wait_for(self, selector, text):
        try:
            until(f"{text!r} in {selector}", lambda: text in self.text(selector))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text('body')}\n{self.complaints()}") from None

    def click(self, selector):
        self.run("document.querySelector(arguments[0]).click()", selector)

    def search(self, text):
        box = self.driver.find_element("css selector", "#search input")
        box.clear()
        box.send_keys(text + "\n")

    def complaints(self):
        """The console's warnings and errors since the last call."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] in ("WARNING", "SEVERE")]
