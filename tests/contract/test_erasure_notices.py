"""A conversation is told that what it was served has been erased, though that took its name from the read."""


def told(context):
    return context.text.partition("Erased since you were served them")[2].partition("\n")[0]


def test_a_session_that_keeps_a_decision_is_told_with_no_help(ledger):
    first, second, third = (ledger.remember(f"The harbor code is {n}") for n in ("one", "two", "three"))
    other = ledger.as_token(ledger.add_actor("other").token)
    ledger.context("parking", session="s")
    ledger.context("harbor code", session="s")
    ledger.context("harbor code", session="elsewhere")

    ledger.erase(ids=[first.id])
    seen = ledger.context("lunch", session="s")
    assert first.id in told(seen) and ledger.replay(seen.decision).text == seen.text
    assert not told(other.context("lunch", session="s")) and not told(ledger.context("lunch", session="new"))

    # Only the erased decision was served these.
    ledger.erase(ids=[second.id])
    ledger.retract(third.id)
    later = ledger.context("lunch", session="s")
    assert f"(2): {second.id}, {first.id}." in told(later) and f"[{third.id}] was retracted" in later.text


def test_follows_leads_back_when_the_name_has_gone(ledger):
    secret = ledger.remember("The harbor code is 4242")
    previous = ledger.context("harbor code", session="s").decision
    ledger.erase(ids=[secret.id])
    other = ledger.as_token(ledger.add_actor("other").token)
    assert not told(other.context("lunch", session="theirs", follows=previous))

    ledger.context("a read of its own", session="s", ids=[], follows=previous)
    assert secret.id in told(ledger.context("lunch", session="s"))
    assert len(ledger.context("lunch", session="s", budget=100).text) <= 100
