"""From a bad decision to its cause, in a browser."""

import re

from playwright.sync_api import expect

import mnemolog
from tests.console.conftest import everywhere


@everywhere
def test_from_a_bad_decision_to_its_cause_and_all_that_it_touched(ledger, agent, open_console):
    report = agent.remember("The test suite passed", source="chat:118")
    summary = agent.remember("Release 2.4 has no blockers", kind="summary", derived_from=[report.id])
    promise = agent.remember("Bulk export arrives this week", kind="inference", derived_from=[summary.id])
    shipping = agent.context("any blockers for release 2.4?")
    agent.decide(shipping.decision, "Deployed 2.4 to production")
    agent.decide(agent.context("when is bulk export due?").decision, "Promised export by Friday")
    agent.decide(agent.context("lunch").decision, "Ordered soup")
    assert report.id not in [memory.id for memory in shipping.memories]
    console = open_console()
    page, main = console.page, console.main

    # Find the decision.
    page.get_by_role("link", name="Decisions").click()
    expect(main.get_by_role("link")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("deployed")
    expect(main.get_by_role("link")).to_have_count(1)
    main.get_by_role("link").click()

    # See what it saw.
    console.press("As served")
    console.settle()
    assert main.locator(".served").text_content() == shipping.text
    console.press("Then and now")

    # Walk back to the memory at fault, which it was never shown.
    console.card("What it saw").get_by_role("link", name=summary.text).click()
    console.card("Where it came from").get_by_role("link", name="Root source").click()
    expect(console.card("Memory")).to_contain_text(report.text)

    # Correct it, knowing what that will touch.
    console.press("Correct")
    expect(console.dialog).to_contain_text("2 derived memories and 2 decisions")
    console.dialog.get_by_label("Text").fill("Three tests failed")
    console.dialog.get_by_label("Reason").fill("The log says so")
    console.dialog.get_by_label("Source").fill("ci:run-991")
    console.press("Correct")
    expect(console.card("Memory")).to_contain_text("Superseded")
    correction = ledger.history(report.id)[-1]
    assert (correction.text, correction.source, correction.actor) == (
        "Three tests failed",
        "ci:run-991",
        "owner",
    )

    # Learn what else it touched.
    touched = console.card("What rests on it").get_by_role("link")
    expect(touched.filter(has_text="Needs review")).to_contain_text([summary.text, promise.text])
    expect(touched.filter(has_text="Affected")).to_contain_text(["Promised export", "Deployed 2.4"])
    expect(touched).to_have_count(4)

    # The graph leads from it back to the decision.
    console.card("Memory").get_by_role("link", name="Lineage").click()
    expect(main.locator(".canvas")).to_have_attribute("data-drawn", "6")
    expect(main.locator(".legend")).to_contain_text("Needs review 2")
    main.get_by_label("Find in the graph").fill("deployed")
    page.keyboard.press("Enter")
    main.get_by_role("link", name="Open decision").click()

    # Which now names the cause, and can be closed.
    expect(console.card("What went wrong")).to_contain_text(re.compile(f"A source was wrong.*{report.text}"))
    expect(main.locator(".then-now.changed")).to_contain_text(re.compile(f"{summary.text}.*Needs review"))
    console.press("Asked today")
    expect(main.locator("del").filter(has_text=summary.text)).to_be_visible()
    assert "Three tests failed" in console.download("Report")
    console.press("Mark reviewed")
    console.dialog.get_by_label("Note").fill("Rolled back")
    console.press("Mark reviewed")
    expect(main).to_contain_text("Reviewed by owner")
    assert ledger.decision(shipping.decision).review_note == "Rolled back"


def test_the_view_moves_back_in_time(ledger, open_console):
    old = ledger.remember("The notice period is 30 days")
    ledger.remember("Pump 4 feeds tank A", kind="preference")
    ledger.correct(old.id, "The notice period is 60 days")
    console = open_console()
    rows = console.main.locator(".row")
    expect(rows).to_contain_text(["60 days", "Pump 4"])

    console.main.get_by_label("Ledger position").fill(str(old.position))
    expect(rows).to_have_text([re.compile("30 days.*Active")])
    rows.click()
    expect(console.card("Memory, as it stood then")).to_contain_text(re.compile("60 days.*not yet known"))

    console.main.get_by_label("Search memories").fill("notice")
    console.main.get_by_label("Known at").fill("2001-01-01")
    expect(console.main).to_contain_text("No memory matches")
    console.press("Back to now")
    expect(rows).to_have_text([re.compile("60 days")])
    console.main.get_by_label("Status").select_option("Superseded")
    expect(rows).to_have_text([re.compile("30 days.*Superseded")])
    assert "notice" not in console.page.url


def test_a_graph_of_a_thousand_nodes_can_be_searched_and_walked(ledger, open_console):
    tree = [
        {"ref": str(n), "text": f"Note {n:03}", "derived_from": [str((n - 1) // 3)] if n else []}
        for n in range(1000)
    ]
    notes = ledger.remember_many(tree)
    console = open_console()
    console.go(f"lineage/{notes[0].id}")
    canvas, inspector = console.main.locator(".canvas"), console.main.locator(".inspector")
    expect(canvas).to_have_attribute("data-drawn", "1000")

    console.main.get_by_label("Find in the graph").fill("note 900")
    console.page.keyboard.press("Enter")
    expect(inspector).to_contain_text("Note 900")
    canvas.press("ArrowLeft")
    expect(inspector).to_contain_text("Note 299")
    canvas.press("Enter")
    expect(console.card("Memory")).to_contain_text("Note 299")


class Nowhere(mnemolog.Projection):
    name = "mirror"
    upsert = remove = reset = lambda *_: None


def test_health_follows_the_ledger_and_verifies_its_chain(ledger, agent, open_console):
    console = open_console()
    ledger.project(Nowhere())
    console.go("health")
    expect(console.card("Actors").get_by_role("row")).to_contain_text(["Name", "owner", "planner"])
    position = agent.remember("Written while the page is open").position
    expect(console.main.locator(".stat b")).to_have_text([str(position), "None", "1", "Embedded", "Keywords"])
    expect(console.card("Projections")).to_contain_text(re.compile("mirror.*1 memory behind"))
    console.press("Verify now")
    expect(console.card("Chain")).to_contain_text(ledger.verify().head)
    console.press("Check now")
    expect(console.main.get_by_role("link", name="Written while the page is open")).to_be_visible()


def test_every_page_fits_a_phone(ledger, agent, open_console):
    memory = agent.remember("x" * 300, scope="y" * 100, source="z" * 200, subjects=["s" * 200])
    decision = agent.context(memory.text).decision
    agent.remember("w" * 300, kind="instruction")
    console = open_console(viewport={"width": 360, "height": 700})
    sections = ["memories", "subjects", "decisions", "lineage", "inbox", "erasure", "health"]
    for path in [*sections, f"memories/{memory.id}", f"decisions/{decision}", f"lineage/{decision}"]:
        console.go(path)
        expect(console.main.get_by_role("alert")).to_have_count(0)
        assert console.page.evaluate("document.documentElement.scrollWidth") == 360, path
