"""How the console's lineage graph copes with size. Run it as `python benchmarks/console_graph.py`.

It reports the processor time of the page's main thread, which other work on the machine disturbs little.
"""

import os
import random
import shutil
import statistics
import threading
from functools import partial
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import mnemolog
from mnemolog.interfaces.http.server import Server

SIZES = (250, 1000, 2000)
REPEATS = 3
DRAG_STEPS = 20
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def plant(ledger, size):
    """Each memory cites one earlier one at random, and every third cites two. Returns the root's id."""
    chance = random.Random(size)
    records = [
        {
            "ref": str(number),
            "text": f"Note {number} of {size} about the supplier's contract",
            "derived_from": [str(chance.randrange(number)) for _ in range(1 + (number % 3 == 0)) if number],
        }
        for number in range(size)
    ]
    return ledger.remember_many(records)[0].id


def measure(browser, url, token, root):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        devtools = context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(f"{url}/console/#/health")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Actors").wait_for()

        def busy():
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        def cost(action):
            before = busy()
            action()
            page.wait_for_timeout(500)  # For what it puts off, like labels.
            return busy() - before

        def open_graph():
            page.goto(f"{url}/console/#/lineage/{root}")
            page.locator("[data-drawn]").wait_for()

        def find():
            page.get_by_label("Find in the graph").fill("note 200 ")
            page.keyboard.press("Enter")

        def drag():
            page.mouse.move(700, 400)
            page.mouse.down()
            for step in range(DRAG_STEPS):
                page.mouse.move(700 + 10 * step, 400)
                page.evaluate("new Promise(requestAnimationFrame)")
            page.mouse.up()

        return cost(open_graph), cost(drag) / DRAG_STEPS, cost(find)


def main():
    program = os.environ.get("MNEMOLOG_TEST_BROWSER") or shutil.which("chromium")
    with (
        TemporaryDirectory() as folder,
        mnemolog.open(folder, embedder="none") as ledger,
        sync_playwright() as playwright,
    ):
        server = Server(ledger)
        serving = threading.Thread(target=server.run_until_stopped, daemon=True)
        serving.start()
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        run = partial(measure, browser, server.url, ledger.rotate_token("owner").token)
        print("nodes   open ms   drag ms a frame   find ms   open, against the first")
        first = None
        for size in SIZES:
            root = plant(ledger, size)
            opening, frame, finding = map(
                statistics.median, zip(*(run(root) for _ in range(REPEATS)), strict=True)
            )
            first = first or opening
            print(
                f"{size:5}   {opening:7.0f}   {frame:15.1f}   {finding:7.0f}   {opening / first:.1f}x",
                flush=True,
            )
        server.stop()
        serving.join()


if __name__ == "__main__":
    main()
