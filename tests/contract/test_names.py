"""Subjects and end conditions match as people mean them."""

import pytest

from tests.contract.support import code_of, ids

SAME = [
    ("Noor Haddad", "noor  haddad "),
    ("SIOBHÁN McCoy", "Siobha\u0301n mccoy"),
    ("McCoy", "MCCOY"),
    ("Noor.H84@Example.com", "noor.h84@example.com"),
    ("İpek", "ipek"),
]


@pytest.mark.parametrize("written, asked", SAME)
def test_a_subject_is_found_held_and_erased_in_any_capitals_and_spacing(ledger, written, asked):
    memory = ledger.remember("Prefers mornings", subjects=[written])
    assert ids(ledger.memories(subject=asked)) == ids(ledger.export_subject(asked).memories) == [memory.id]
    hold = ledger.place_hold("dispute", subject=asked)
    assert code_of(ledger.erase, subject=written) == "conflict"
    ledger.lift_hold(hold.id)
    assert ledger.get(memory.id).subjects == [written]
    assert ledger.erase(subject=asked).memories == [memory.id]


@pytest.mark.parametrize("one, other", [("cus_N4fRx", "cus_n4Frx"), ("aBcDeF", "AbCdEf"), ("U04ab", "u04ab")])
def test_opaque_ids_stay_apart(ledger, one, other):
    first, _ = (ledger.remember(f"Order {n}", subjects=[name]) for n, name in enumerate((one, other)))
    assert ledger.erase(subject=one).memories == [first.id]


def test_keys_and_scopes_stay_apart(ledger):
    for scope, key in (("Team", "lead"), ("team", "lead"), ("team", "Lead")):
        assert ledger.remember(f"{scope} {key}", scope=scope, key=key).supersedes is None


def test_aliases_and_signals_match_likewise(ledger):
    memory = ledger.remember("Use the side door", subjects=["@Noor"], end_condition="Works  Finished")
    ledger.set_aliases("Noor Haddad", ["@noor", "NOOR HADDAD"])
    assert ledger.aliases("noor haddad").aliases == ["@noor"]
    assert ids(ledger.memories(subject="NOOR haddad")) == ids(ledger.signal("works finished")) == [memory.id]
