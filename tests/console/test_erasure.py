import json
import re

import pytest
from playwright.sync_api import expect

import mnemolog
from tests.console.conftest import everywhere


def preview(console, subject):
    console.go("erasure")
    console.main.get_by_label("Subject", exact=True).fill(subject)
    console.press("Preview")
    console.press("Erase…")


def confirm(console):
    console.dialog.get_by_label("to confirm").fill("erase")
    console.press("Erase")


@everywhere
def test_an_erasure_is_previewed_confirmed_and_certified(ledger, agent, open_console):
    phone = agent.remember("Dana's phone is 555-0142", subjects=["Dana"])
    other = agent.remember("Lee is on call", subjects=["Lee"])
    rota = agent.remember("Call Lee, then 555-0142", kind="summary", derived_from=[phone.id, other.id])
    ledger.add_actor("colleague", role="user")
    onlooker, console = open_console("colleague"), open_console()
    expect(onlooker.main).to_contain_text("555-0142")

    preview(console, "Dana")
    expect(console.card("Preview").get_by_role("link")).to_contain_text([phone.text, rota.text, other.text])
    console.press("Erase")  # Without the word.
    assert ledger.get(phone.id).status == "active"
    confirm(console)

    expect(console.main.get_by_role("heading", level=1)).to_have_text("Erasure complete")
    certificate = json.loads(console.download("Download certificate"))
    checked = mnemolog.check_certificate(certificate, ledger.public_key())
    assert checked.complete and set(checked.memories) == {phone.id, rota.id}
    assert [memory.id for memory in ledger.memories()] == [other.id]
    # It also goes from a screen that was left open.
    expect(onlooker.main.locator(".row")).to_contain_text([other.text])
    expect(onlooker.main).not_to_contain_text("555-0142")


def test_it_stops_if_more_matches_than_the_preview_showed(ledger, open_console):
    ledger.remember("Dana likes tea", subjects=["Dana"])
    console = open_console()
    preview(console, "Dana")
    ledger.remember("Dana signed the contract", subjects=["Dana"])
    confirm(console)
    expect(console.dialog.get_by_role("alert")).to_contain_text("more than was shown")
    assert len(list(ledger.memories())) == 2


def test_an_agents_request_to_erase_shows_all_that_would_go_and_then_how_it_stands(
    ledger, agent, open_console
):
    secret = ledger.remember("A pasted secret")
    copies = ledger.remember_many([{"text": f"Copy {n}", "derived_from": [secret.id]} for n in range(30)])
    agent.decide(agent.context("", ids=[secret.id]).decision, "Used it")
    ledger.add_consumer("warehouse")
    agent.erase(ids=[secret.id])
    console = open_console()
    console.go("inbox")
    console.answer("a")
    expect(
        console.dialog.get_by_text("31 memories, and the query and outcome of 1 decision")
    ).to_be_in_viewport()
    expect(console.dialog).to_contain_text("Used it")
    console.press("Show more")
    expect(console.dialog).to_contain_text(copies[-1].text)

    agent.decide(agent.context("", ids=[secret.id]).decision, "Used it again")
    console.press("Approve and erase")
    expect(console.dialog.get_by_role("alert")).to_contain_text("More would go than was shown")
    expect(console.dialog).to_contain_text("Used it again")
    assert ledger.get(secret.id).status == "active"

    console.press("Approve and erase")
    expect(console.main).to_contain_text("Erasure not yet complete")
    expect(console.main).to_contain_text("warehouse has not acknowledged it: have it acknowledge")
    console.go("health")
    expect(console.card("Consumers")).to_contain_text("mnemolog acknowledge")
    console.go("erasure")
    expect(console.card("Past erasures")).to_contain_text(
        re.compile(r"erased .*\d{4}.*by planner.*approved by owner")
    )


def test_an_officer_takes_and_keeps_mentions_and_clears_sessions(ledger, agent, open_console):
    tagged = agent.remember("Prefers tea", subjects=["Dana Reyes"])
    hers, anothers = agent.remember("Dana Reyes lives in Oslo"), agent.remember("Lee sits by Dana Reyes")
    agent.context("", ids=[tagged.id], session="chat-7")
    ledger.remember_many([{"text": f"Dana Reyes called on day {day}"} for day in range(2)])
    hold = ledger.place_hold("A dispute", ids=[tagged.id])
    ledger.add_actor("officer", role="privacy")
    console = open_console("officer")
    console.go("subjects")
    console.main.get_by_role("button", name="Dana Reyes").click()
    expect(console.card("Profile")).to_contain_text(tagged.text)
    assert len(ledger.decisions().decisions) == 1
    console.card("Profile").get_by_role("link", name="Erase").click()
    console.press("Preview")
    expect(console.card("Preview")).to_contain_text(f"mnemolog lift-hold {hold.id}")
    ledger.lift_hold(hold.id)

    def choice(memory):
        return console.main.locator(".choice", has_text=memory.text)

    choice(hers).get_by_role("button", name="Take").click()
    expect(console.card("Preview")).to_contain_text("This takes 2 memories")
    # A look at one of them loses neither the form nor the choices.
    choice(anothers).get_by_role("link").click()
    expect(console.card("Memory").get_by_role("button")).to_have_count(0)
    console.back()
    expect(console.main.get_by_label("Subject", exact=True)).to_have_value("Dana Reyes")
    choice(anothers).get_by_role("button", name="Keep").click()
    expect(console.card("Preview")).to_contain_text("Chosen to keep (1)")
    console.press("Take these 2")
    expect(console.card("Preview")).to_contain_text("This takes 4 memories")
    console.press("Erase…")
    confirm(console)

    expect(console.main.get_by_role("heading", level=1)).to_have_text("Erasure complete")
    assert [memory.id for memory in ledger.memories()] == [anothers.id]
    assert "Dana" not in console.page.evaluate("JSON.stringify([sessionStorage, history.state, location])")
    expect(console.card("Sessions to clear")).to_contain_text("chat-7")
    console.press("Mark as cleared…")
    console.press("Mark as cleared")
    expect(console.card("Sessions to clear")).to_have_count(0)
    assert ledger.erasures()[0].sessions == []


@pytest.mark.parametrize("verb", ["Correct", "Retract"])
def test_a_dialog_closes_when_the_memory_that_it_shows_is_erased(ledger, open_console, verb):
    memory, other = ledger.remember("Dana lives in Leeds"), ledger.remember("Ben stays in York")
    console = open_console()
    console.go(f"memories/{memory.id}")
    console.press(verb)
    console.dialog.get_by_label("Reason").fill("She moved")

    with console.page.expect_response(lambda r: r.url.endswith("/get_many") and memory.id in r.text()):
        ledger.erase(ids=[other.id])
    expect(console.dialog.get_by_label("Reason")).to_have_value("She moved")

    ledger.erase(ids=[memory.id])
    expect(console.dialog).to_have_count(0)
    expect(console.page.locator("body")).not_to_contain_text("Leeds")


def test_a_proposal_that_is_being_reworded_leaves_when_it_is_erased(ledger, agent, open_console):
    proposed = agent.correct(ledger.remember("Dana lives in York").id, "Dana lives in Leeds")
    console = open_console()
    console.go("inbox")
    console.press("Edit and approve")
    expect(console.dialog.get_by_role("textbox").first).to_have_value(proposed.text)

    ledger.erase(ids=[proposed.id])
    expect(console.dialog).to_have_count(0)
    expect(console.page.locator("body")).not_to_contain_text("Leeds")


def test_a_review_closes_when_the_change_that_it_shows_is_erased(ledger, agent, open_console):
    cap, home = (ledger.remember(text) for text in ("The cap is 500", "Dana lives in York"))
    decision = agent.context("", ids=[cap.id, home.id]).decision
    ledger.correct(cap.id, "The cap is 900")
    console = open_console()
    console.go(f"decisions/{decision}")
    console.press("Mark reviewed")
    moved = ledger.correct(home.id, "Dana lives in Leeds")
    console.press("Mark reviewed")
    expect(console.dialog).to_contain_text("Leeds")

    ledger.erase(ids=[moved.id])
    expect(console.dialog).to_have_count(0)
    expect(console.page.locator("body")).not_to_contain_text("Leeds")
