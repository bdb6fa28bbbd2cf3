from tests.contract.support import code_of, everything, ids, statuses, texts


def test_other_text_under_a_key_is_a_correction(ledger):
    old = ledger.remember("30 days", key="notice")
    advice = ledger.remember("Write by March", derived_from=[old.id])
    new = ledger.remember("60 days", key="notice")

    assert new.supersedes == old.id
    assert statuses(ledger, old, advice, new) == ["superseded", "needs_review", "active"]
    assert ids(ledger.history(old.id)) == [old.id, new.id]


def test_a_key_is_a_slot_in_one_scope_only(ledger):
    for scope in (None, "a", "a/b", "b"):
        ledger.remember(f"Value in {scope}", key="notice", scope=scope)
    assert len(list(ledger.memories())) == 4


def test_a_key_can_return_to_an_earlier_value(ledger, actor):
    agent = actor("triage")
    for state in ("open", "closed", "open"):
        last = agent.remember(state, key="ticket")
    assert [(m.text, m.status) for m in ledger.history(last.id)] == [
        ("open", "superseded"),
        ("closed", "superseded"),
        ("open", "active"),
    ]


def test_a_key_can_be_filled_again_after_a_retraction(ledger):
    old = ledger.retract(ledger.remember("30 days", key="notice").id)
    new = ledger.remember("60 days", key="notice")
    assert statuses(ledger, old, new) == ["retracted", "active"]


def test_a_correction_stays_under_its_key(ledger):
    old = ledger.remember("30 days", key="notice")
    assert code_of(ledger.correct, old.id, "60 days", key="other") == "invalid"
    assert code_of(ledger.correct, old.id, "60 days", scope="elsewhere") == "invalid"

    ledger.correct(old.id, "60 days")
    ledger.remember("90 days", key="notice")
    assert texts(ledger.memories()) == ["90 days"]


def test_an_echo_changes_nothing(ledger, actor):
    fact = ledger.remember("The office is in Leeds", source="wiki", subjects=["office"], tags=["place"])
    agent = actor("scribe")
    echoes = [
        ledger.remember(fact.text),
        ledger.remember(fact.text, source="wiki", tags=["place"]),
        ledger.correct(fact.id, fact.text),
        agent.remember(fact.text, derived_from=[fact.id]),
        agent.remember(fact.text, session="chat-9", decision=agent.context("office").decision),
    ]
    assert echoes == [fact] * len(echoes)
    assert everything(ledger) == [fact]


def test_an_echo_under_a_key_flags_nothing(ledger):
    value = ledger.remember("30 days", key="notice")
    advice = ledger.remember("Write by March", derived_from=[value.id])
    assert ledger.remember("30 days", key="notice") == value
    assert everything(ledger) == [value, advice]


def test_a_repeat_that_adds_something_is_kept(ledger, clock):
    fact, other = ledger.remember("The office is in Leeds"), ledger.remember("The lease")
    additions = {
        "source": "lease.pdf",
        "scope": "north",
        "key": "office",
        "kind": "preference",
        "subjects": ["office"],
        "tags": ["place"],
        "metadata": {"floor": 2},
        "derived_from": [other.id],
        "observed_at": "2099-01-01",
        "valid_until": "2101-01-01",
        "review_after": "2101-01-01",
        "end_condition": "moved",
    }
    for field, value in additions.items():
        added = ledger.remember(fact.text, **{field: value})
        assert getattr(added, field) != getattr(fact, field), field


def test_a_person_who_repeats_an_agent_adds_authority(ledger, actor):
    heard = actor("scribe").remember("The office is in Leeds", key="office")
    said = ledger.remember(heard.text, key="office")
    assert (said.actor, said.standing.by_person) == ("owner", True)
    assert ids(ledger.memories()) == [said.id]


def test_a_repeat_of_what_has_ended_is_no_echo(ledger):
    ended = ledger.expire(ledger.remember("The lift is out of order").id)
    again = ledger.remember(ended.text)
    assert (again.id != ended.id, again.status) == (True, "active")


def test_an_echo_is_found_behind_many_near_copies(ledger):
    first = ledger.remember("Agreed", source="message:0")
    ledger.remember_many([{"text": "Agreed", "source": f"message:{n}"} for n in range(1, 60)])
    assert ledger.remember("Agreed", source="message:0") == first
