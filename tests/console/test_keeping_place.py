"""Pages follow the ledger, and a person stays where they were."""

import re

from playwright.sync_api import expect


def test_a_list_keeps_its_place_through_news_back_and_a_reload(ledger, open_console):
    ledger.remember_many([{"text": f"Note {number:02}", "tags": ["kept"]} for number in range(70)])
    console = open_console()
    page, rows = console.page, console.main.locator("button.row")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text(re.compile("Note 69.*recorded"))
    console.main.get_by_label("Tag").fill("kept")
    ledger.remember("Not tagged")
    expect(console.main).to_contain_text("71 memories in use")
    expect(rows.first).to_contain_text("Note 69")
    console.press("Show more")
    expect(rows).to_have_count(70)
    expect(console.main.get_by_role("button", name="Show more")).to_have_count(0)
    row = rows.filter(has_text="Note 15")
    row.click()
    expect(console.card("Memory")).to_contain_text("Note 15")
    top = row.bounding_box()["y"]

    def is_in_place():
        expect(row).to_have_attribute("aria-current", "true")
        expect(row).to_be_in_viewport()
        assert abs(row.bounding_box()["y"] - top) < 2
        expect(console.main.get_by_label("Tag")).to_have_value("kept")

    ledger.remember("Arrived later", tags=["kept"])
    expect(rows.first).to_contain_text("Arrived later")
    expect(row).to_be_focused()
    is_in_place()
    console.card("Memory").get_by_role("link", name="Open").click()
    expect(console.card("Details")).to_be_visible()
    console.back()
    is_in_place()
    page.reload()
    is_in_place()
    assert "kept" not in page.url + str(page.evaluate("history.state"))

    # The page that was left scrolls to its top, which is noted late: here, while the list is still loading.
    console.card("Memory").get_by_role("link", name="Open").click()
    expect(console.card("Details")).to_be_visible()
    page.route("**/v1/page", lambda route: None)
    page.go_back()
    page.evaluate("dispatchEvent(new Event('scroll'))")
    page.wait_for_timeout(300)
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    is_in_place()


def test_a_memory_and_a_decision_follow_the_ledger_and_keep_what_is_typed(ledger, agent, open_console):
    cap, city = ledger.remember("The cap is 500"), ledger.remember("The office is in Oslo")
    decision = agent.context("", ids=[cap.id, city.id]).decision
    console = open_console()
    console.go(f"memories/{cap.id}")
    console.card("Memory").get_by_role("link", name="Lineage").focus()
    agent.remember("Refund 400", derived_from=[cap.id])
    expect(console.card("What rests on it")).to_contain_text("Refund 400")
    ledger.attest(cap.id, "the handbook")
    expect(console.card("Details")).to_contain_text("the handbook")
    expect(console.card("Memory").get_by_role("link", name="Lineage")).to_be_focused()

    console.go(f"decisions/{decision}")
    console.press("What if")
    words = console.main.get_by_label(cap.id)
    words.fill("The cap is 9")
    ledger.retract(city.id)
    expect(console.main.locator(".heading .badge")).to_have_text("Affected")
    console.page.keyboard.type("00")
    expect(words).to_have_value("The cap is 900")
    console.press("Replay")
    expect(console.main.locator("ins")).to_contain_text("The cap is 900")

    console.go("health")
    ledger.add_actor("newcomer")
    expect(console.card("Actors")).to_contain_text("newcomer")


def test_back_finds_the_inbox_and_the_graph_as_they_were_left(ledger, agent, open_console):
    *_, last = (agent.remember(f"Rule {number}", kind="instruction") for number in range(3))
    root = ledger.remember("The root")
    ledger.remember("A leaf", derived_from=[root.id])
    console = open_console()
    console.go("inbox")
    console.main.get_by_role("button", name=last.text).click()
    console.main.get_by_role("link", name=last.id).click()
    expect(console.card("Memory")).to_be_visible()
    console.back()
    expect(console.card("Request to add")).to_contain_text(last.text)

    console.go(f"lineage/{root.id}")
    finder = console.main.get_by_label("Find in the graph")
    finder.fill("leaf")
    finder.press("Enter")
    console.main.get_by_role("link", name="Open memory").click()
    expect(console.card("Memory")).to_contain_text("A leaf")
    console.back()
    expect(finder).to_have_value("leaf")
    expect(console.main.locator(".inspector")).to_contain_text("A leaf")
    ledger.remember("Another leaf", derived_from=[root.id])
    expect(console.main.get_by_role("status")).to_have_text("2 matches")
    expect(console.main.locator(".canvas")).to_have_attribute("data-drawn", "3")
