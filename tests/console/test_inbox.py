"""Answering by keyboard, while agents and other people go on writing."""

import re

from playwright.sync_api import expect

from tests.console.conftest import everywhere


@everywhere
def test_a_proposal_arrives_live_and_is_approved_by_keyboard(ledger, agent, open_console):
    cap = ledger.remember("The refund cap is 500 a ticket")
    console = open_console()
    console.go("inbox")
    expect(console.main).to_contain_text("Nothing waits for you")

    proposal = agent.correct(cap.id, "The refund cap is 900 a ticket")
    rule = agent.remember("Always refund", kind="instruction")
    expect(console.main.locator("button.row")).to_have_count(2)
    expect(console.page.get_by_role("link", name="Inbox")).to_have_text("Inbox2")

    keyboard = console.page.keyboard
    keyboard.press("j")
    expect(console.main.locator("del mark")).to_have_text("500")
    expect(console.main.locator("ins mark")).to_have_text("900")
    keyboard.press("a")
    expect(console.card("Request to add")).to_contain_text(rule.text)
    assert ledger.get(proposal.id).standing.approved_by == "owner"

    keyboard.press("r")
    expect(console.dialog.get_by_label("Reason")).to_be_focused()
    keyboard.type("A bad rule\n")
    expect(console.main).to_contain_text("Nothing waits for you")
    assert (ledger.get(rule.id).status, ledger.get(rule.id).cause_reason) == ("rejected", "A bad rule")


def test_a_request_that_changes_no_memory_arrives_too(ledger, agent, open_console):
    memory = ledger.remember("Priority is low")
    console = open_console()
    console.go("inbox")
    agent.retract(memory.id)
    expect(console.main.locator("button.row")).to_have_text(re.compile("Priority is low.*Retract"))


def test_a_key_never_answers_what_was_not_read(ledger, agent, open_console):
    first, second, third = (agent.remember(f"Rule {number}", kind="instruction") for number in range(3))
    console = open_console()
    console.go("inbox")
    keyboard = console.page.keyboard

    ledger.reject(first.id)
    expect(console.main).to_contain_text("Nothing is selected")
    keyboard.press("a")

    keyboard.press("j")
    keyboard.down("a")
    expect(console.card("Request to add")).to_contain_text(third.text)
    keyboard.down("a")  # Held, so it repeats.
    keyboard.up("a")
    keyboard.press("e")
    expect(console.dialog.get_by_label("Text")).to_have_value(third.text)
    assert [ledger.get(memory.id).status for memory in (second, third)] == ["active", "pending"]


def test_what_is_flagged_is_confirmed_or_corrected(ledger, agent, open_console):
    source = agent.remember("The tests passed")
    texts = "The tests ran", "Ship it"
    holds, wrong = (agent.remember(text, derived_from=[source.id]) for text in texts)
    correction = ledger.correct(source.id, "The tests failed")
    console = open_console()
    console.go("inbox")
    keyboard, item = console.page.keyboard, console.card("Does this still hold?")
    expect(item).to_contain_text(re.compile("The tests ran.*The tests passed.*The tests failed"))

    keyboard.press("c")
    expect(item).to_contain_text(wrong.text)
    keyboard.press("e")
    console.dialog.get_by_label("Text").fill("Do not ship it")
    keyboard.press("Control+Enter")
    expect(console.main).to_contain_text("Nothing waits for you")
    rewritten = ledger.history(wrong.id)[-1]
    assert ledger.get(holds.id).status == rewritten.status == "active"
    assert (rewritten.text, rewritten.derived_from) == ("Do not ship it", [correction.id])


def test_a_correction_that_loses_a_race_says_so_and_keeps_its_text(ledger, open_console):
    memory = ledger.remember("Thirty days")
    console = open_console()
    console.go(f"memories/{memory.id}")
    console.press("Correct")
    console.dialog.get_by_label("Text").fill("Sixty days")
    winner = ledger.correct(memory.id, "Ninety days")
    console.press("Correct")
    expect(console.dialog.get_by_role("alert")).to_contain_text(winner.id)
    expect(console.dialog.get_by_label("Text")).to_have_value("Sixty days")
