"""The system's Chromium, driving the console of a real server on a loopback port."""

import os
import shutil
import uuid
from contextlib import ExitStack

import pytest

import mnemolog
from tests.serving import serving

_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# With these it makes no connections of its own.
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_PATIENCE_MILLISECONDS = 20_000

_CLUSTER = pytest.param("cluster", marks=pytest.mark.cluster)
everywhere = pytest.mark.parametrize("ledger", ["embedded", _CLUSTER], indirect=True)
on_the_cluster = pytest.mark.parametrize("ledger", [_CLUSTER], indirect=True)


@pytest.fixture(scope="package")
def browser(require):
    """For this package only: while Playwright runs, it holds the thread's event loop."""
    program = os.environ.get("MNEMOLOG_TEST_BROWSER") or next(
        filter(None, map(shutil.which, _BROWSERS)), None
    )
    require([] if program else ["Chromium, on PATH or in MNEMOLOG_TEST_BROWSER, for the console"])
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=_PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def ledger(request, tmp_path, monkeypatch):
    """Embedded and with no embedder, unless the test asks for the cluster."""
    setup = getattr(request, "param", "embedded")
    options = {"target": tmp_path / "ledger", "embedder": "none"}
    if setup == "cluster":
        cluster = request.getfixturevalue("cluster")
        # With the default embedder too, so that one more run covers both.
        monkeypatch.delenv("MNEMOLOG_EMBEDDER", raising=False)
        options = {"target": cluster.url, "database": cluster.database, "space": uuid.uuid4().hex}
    with mnemolog.open(**options) as opened:
        yield opened


@pytest.fixture
def server(ledger):
    with serving(ledger, wait=True) as running:
        yield running


@pytest.fixture
def agent(ledger):
    return ledger.as_actor(ledger.add_actor("planner").name)


class Console:
    """One tab. It notes each fault, breach of the content security policy, and request."""

    def __init__(self, context, url):
        self.url = url
        self.faults, self.requests = [], []
        context.set_default_timeout(_PATIENCE_MILLISECONDS)
        self.page = context.new_page()
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._note)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)

    def _note(self, message):
        # The browser also logs each refusal by the API, and those are the page's to handle.
        is_refusal = "/v1/" in message.location["url"] and message.text.startswith("Failed to load resource")
        if not is_refusal:
            self.faults.append(message.text)

    def sign_in(self, token):
        self.page.get_by_label("Token").fill(token)
        self.page.keyboard.press("Enter")

    def go(self, path):
        self.page.evaluate(
            """path => location.hash === path || new Promise((shown) => {
                addEventListener("hashchange", () => shown(), { once: true });
                location.hash = path;
            })""",
            f"#/{path}",
        )
        self.settle()

    def settle(self):
        self.page.locator("[aria-busy=true]").first.wait_for(state="detached")

    def answer(self, key):
        """By its key, once the inbox offers it."""
        self.page.locator(f"button:not([aria-disabled]):has(kbd:text-is('{key}'))").wait_for()
        self.page.keyboard.press(key)

    def back(self):
        self.page.go_back()
        self.settle()

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def press(self, name):
        scope = self.dialog if self.dialog.count() else self.page
        scope.get_by_role("button", name=name, exact=True).click()

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.path().read_text(encoding="utf-8")


@pytest.fixture
def open_console(browser, server, ledger):
    """`open_console(name)` signs in as that actor, or stays at the form if it is None.

    Every test that uses it also checks that the policy held, and that nothing was asked of another origin.
    """
    opened = []

    def open(name="owner", **options):
        console = Console(contexts.enter_context(browser.new_context(**options)), server.url)
        opened.append(console)
        if name:
            console.token = ledger.rotate_token(name).token
            console.sign_in(console.token)
            console.page.get_by_text("Live", exact=True).wait_for()
            console.settle()
        return console

    with ExitStack() as contexts:
        yield open
        for console in opened:
            assert console.faults == []
            assert [url for url in console.requests if not url.startswith(f"{server.url}/")] == []
            assert [url for url in console.requests if "mnl_" in url] == []
