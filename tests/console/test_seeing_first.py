"""Nobody approves, reviews or corrects what they were not shown."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect


def test_a_double_click_answers_one_item_and_blank_words_none(ledger, agent, open_console):
    first, second = (agent.remember(f"Rule {number}", kind="instruction") for number in range(2))
    console = open_console()
    console.go("inbox")
    # The second click comes as soon as the next item is there to take it.
    console.page.evaluate(
        """text => new Promise((clicked) => {
            const pane = document.querySelector("aside");
            new MutationObserver((_, observer) => {
                if (!pane.textContent.includes(text)) return;
                observer.disconnect();
                clicked(pane.querySelector("button").click());
            }).observe(pane, { childList: true });
            pane.querySelector("button").click();
        })""",
        second.text,
    )
    console.press("Edit and approve")
    for blank in ("", " \n "):
        console.dialog.get_by_label("Text").fill(blank)
        console.press("Approve")
        expect(console.dialog.get_by_role("alert")).to_have_text("Text: this cannot be blank.")
    assert [ledger.get(memory.id).status for memory in (first, second)] == ["active", "pending"]


def test_a_request_shows_what_it_replaces_says_and_rests_on(ledger, agent, open_console):
    rule = ledger.remember("Never deploy on Fridays", kind="instruction")
    agent.remember("Deploy the hotfix now", kind="instruction", overrides=[rule.id])
    ledger.remember("Hold all releases", end_condition="audit-closed")
    agent.signal("audit-closed")
    rumour = agent.remember("The vendor is bankrupt")
    agent.remember("Stop paying the vendor", kind="instruction", derived_from=[rumour.id])
    ledger.retract(rumour.id)
    preamble = "Whereas the parties agree. " * 200
    contract = ledger.remember(preamble + "The fee is 500.")
    agent.correct(contract.id, preamble + "The fee is 900.")
    sources = [agent.remember(text) for text in ("Tests passed", "Staging is up")]
    both = agent.remember("All is well", derived_from=[source.id for source in sources])
    agent.remember("Ship it", derived_from=[both.id])
    ledger.correct(sources[0].id, "Tests failed")
    ledger.retract(sources[1].id)
    console = open_console()
    console.go("inbox")
    item = console.main.get_by_role("complementary")

    for shown in (
        f"Request to override.*takes the place of this rule{rule.text}",
        "audit-closed has come true.*Hold all releases",
        f"cannot be relied on now: retracted.*{rumour.text}",
    ):
        expect(item).to_contain_text(re.compile(shown))
        console.page.keyboard.press("j")
    expect(console.main.locator("button.row[aria-current]")).to_contain_text("The fee is 900.")
    expect(item.locator("del mark")).to_be_in_viewport()
    expect(item.locator("ins mark")).to_be_in_viewport()
    for text in ("All is well", "Ship it"):
        console.page.keyboard.press("j")
        expect(item).to_contain_text(re.compile(f"{text}.*Tests passedTests failed.*retractedStaging is up"))

    console.go(f"memories/{contract.id}")
    expect(console.card("History").get_by_role("link")).to_contain_text(["is 900", "is 500"])
    console.card("Requests that wait on it").get_by_role("link").click()
    expect(item).to_contain_text("Request to correct")


def test_a_review_stops_at_a_change_that_came_meanwhile(ledger, agent, open_console):
    first, second = (ledger.remember(text) for text in ("The cap is 500", "The office is in Oslo"))
    decision = agent.context("", ids=[first.id, second.id]).decision
    ledger.correct(first.id, "The cap is 900")
    console = open_console()
    console.go(f"decisions/{decision}")
    console.press("Mark reviewed")
    ledger.correct(second.id, "The office is in Bergen")
    console.press("Mark reviewed")
    expect(console.dialog.get_by_role("alert")).to_contain_text("changed since you opened")
    expect(console.dialog.locator(".then-now")).to_have_text([re.compile("Oslo.*Bergen")])
    assert not ledger.decision(decision).reviewed
    console.press("Mark reviewed")
    expect(console.main).to_contain_text("Reviewed by owner")

    # The filter goes by the badge.
    console.go("decisions")
    console.main.get_by_label("State").select_option("Affected")
    expect(console.main).to_contain_text("No decision matches")
    console.main.get_by_label("State").select_option("Reviewed")
    expect(console.main.locator(".row .badge")).to_have_text(["Reviewed"])


def test_a_correction_keeps_its_links_and_says_what_it_touches(ledger, agent, open_console):
    sources = ledger.remember_many([{"text": f"Clause {number}", "scope": "legal"} for number in range(20)])
    ids = [source.id for source in sources]
    memory = ledger.remember(
        "Thirty days", scope="sales", source="contract:7", valid_from="2020-01-01", derived_from=ids
    )
    ledger.release(memory.id, reason="Harmless")
    agent.context("", ids=[memory.id])
    ids[0] = ledger.correct(ids[0], "Clause 0, amended").id
    console = open_console(viewport={"width": 1000, "height": 500})
    console.go(f"memories/{memory.id}")
    expect(console.card("Where it came from")).to_contain_text("Released by owner")
    console.press("Correct")
    expect(console.dialog.get_by_text("This touches 0 derived memories and 1 decision")).to_be_in_viewport()
    console.dialog.get_by_label("Text").fill("Sixty days")
    console.press("Correct")
    console.card("Memory").get_by_role("link", name="Its replacement").click()
    new = ledger.history(memory.id)[-1]
    assert (new.source, new.valid_from, set(new.derived_from)) == (memory.source, memory.valid_from, set(ids))

    expect(console.card("Memory")).to_contain_text("Active")
    console.press("Correct")
    console.dialog.get_by_role("button", name="Correct").click()
    expect(console.dialog.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert ledger.history(memory.id)[-1].id == new.id
    console.dialog.get_by_label("Text").fill("Ninety days")
    console.dialog.get_by_label("True from").fill(f"{datetime.now(UTC) + timedelta(days=9):%Y-%m-%d}")
    console.press("Correct")
    expect(console.card("Scheduled corrections")).to_contain_text("Ninety days")
    console.go(f"lineage/{new.id}")
    expect(console.main).to_contain_text("1 decision and")


def test_findings_are_answered_in_one_key_and_drawn_as_inferred(ledger, agent, open_console):
    ledger.set_policy("marked", judging="mark")

    def changed(name, scope, author=agent):
        old = author.remember(f"{name} is on the Gold plan.", scope=scope)
        agent.remember(f"{name} has switched to the Silver plan.", scope=scope)
        return old

    gated, right, wrong = (
        changed("Ola", "gated", ledger),
        changed("Imani", "marked/a"),
        changed("Bo", "marked/b"),
    )
    source = agent.remember("The Zephyr gateway listens on port 8443", scope="ops")
    decision = agent.context("", ids=[source.id], scope="ops").decision
    note = agent.remember("Open port 8443 for the Zephyr gateway", scope="ops", decision=decision)
    console = open_console()
    console.go("health")
    unjudged = console.main.locator(".stat", has_text="Unjudged").locator("b")
    expect(unjudged).to_have_text("8")
    ledger.process()
    expect(unjudged).to_have_text("None")

    console.go("inbox")
    item = console.main.get_by_role("complementary")
    for key, memory in (("r", gated), ("a", right), ("r", wrong)):
        expect(item).to_contain_text(re.compile(f"{memory.text}.*Silver.*% sure"))
        console.answer(key)
    expect(console.main).to_contain_text("Nothing waits for you")
    assert [ledger.get(memory.id).status for memory in (gated, right, wrong)] == [
        "active",
        "superseded",
        "active",
    ]

    console.go(f"lineage/{note.id}")
    console.main.locator("[data-drawn]").wait_for()
    dashed = console.main.locator(".canvas").evaluate(
        """canvas => canvas._cyreg.cy.edges(".inferred")
            .map((edge) => [edge.source().id(), edge.style("line-style")])"""
    )
    assert dashed == [[source.id, "dashed"]]


def test_a_memorys_page_has_its_request_however_many_wait_before_it(ledger, agent, open_console):
    memory = ledger.remember("Priority is low")
    agent.remember_many([{"text": f"Rule {number}", "kind": "instruction"} for number in range(1000)])
    agent.retract(memory.id)
    console = open_console()
    console.go(f"memories/{memory.id}")
    expect(console.card("Requests that wait on it").get_by_role("link")).to_have_count(1)
