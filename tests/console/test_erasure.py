import json

from playwright.sync_api import expect

import mnemolog


def preview(console, subject):
    console.go("erasure")
    console.main.get_by_label("Subject", exact=True).fill(subject)
    console.press("Preview")
    console.press("Erase…")


def confirm(console):
    console.dialog.get_by_label("to confirm").fill("erase")
    console.press("Erase")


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
    expect(console.dialog.get_by_role("alert")).to_contain_text("preview it again")
    assert len(list(ledger.memories())) == 2


def test_an_agents_request_to_erase_takes_a_second_step(ledger, agent, open_console):
    memory = ledger.remember("A pasted secret")
    agent.erase(ids=[memory.id])
    console = open_console()
    console.go("inbox")
    console.page.keyboard.press("a")
    expect(console.dialog).to_contain_text("cannot be undone")
    assert ledger.get(memory.id).status == "active"
    console.press("Approve and erase")
    expect(console.main).to_contain_text("Nothing waits for you")
    assert ledger.get(memory.id).status == "erased"
