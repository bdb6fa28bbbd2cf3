import secrets

import pytest

import mnemolog
from tests.contract.support import UNKNOWN_MEMORY, everything, ids, position, statuses, texts

CONVERSATION = [
    {"ref": "turn", "text": "Ada: I moved to Leeds", "kind": "source", "subjects": ["Ada"]},
    {"ref": "fact", "text": "Ada lives in Leeds", "derived_from": ["turn"]},
    {"ref": "other", "text": "Bo: I stayed", "kind": "source", "subjects": ["Bo"]},
    {"text": "One moved and one stayed", "kind": "summary", "derived_from": ["fact", "other"]},
]


def chain(length):
    return [
        {"ref": f"r{n}", "text": f"Step {n}", "derived_from": [f"r{n - 1}"] if n else []}
        for n in range(length)
    ]


def counts(imported):
    return imported.added, imported.unchanged, imported.erased


class Interrupted(Exception):
    pass


def interrupt(done, total):
    raise Interrupted


def test_records_are_written_in_order_and_cite_each_other_by_ref(ledger):
    turn, fact, other, summary = written = ledger.remember_many(CONVERSATION)
    assert texts(written) == [record["text"] for record in CONVERSATION]
    assert (fact.derived_from, summary.derived_from) == ([turn.id], [fact.id, other.id])
    assert list(ledger.memories()) == written


def test_no_records_is_no_write(ledger):
    assert (ledger.remember_many([]), counts(ledger.import_records([]))) == ([], (0, 0, 0))
    assert position(ledger) == 0


def test_later_records_correct_earlier_ones_under_a_key(ledger):
    written = ledger.remember_many([{"text": text, "key": "door"} for text in ("open", "shut", "open")])
    assert [memory.status for memory in written] == ["superseded", "superseded", "active"]


def test_a_ref_to_an_echo_stands_for_the_memory_that_it_repeats(ledger):
    known = ledger.remember("Known")
    echo, derived = ledger.remember_many(
        [{"ref": "a", "text": "Known"}, {"text": "So", "derived_from": ["a"]}]
    )
    assert (echo.id, derived.derived_from) == (known.id, [known.id])


@pytest.mark.parametrize("call", ["remember_many", "import_records"])
def test_one_bad_record_is_named_and_nothing_is_written(ledger, call):
    [erased] = ledger.erase(ids=[ledger.remember("Gone").id]).memories
    before = position(ledger)
    cases = [
        ({"text": ""}, mnemolog.Invalid, "text"),
        ({"kind": "report"}, mnemolog.Invalid, "text"),
        ("just text", mnemolog.Invalid, "object"),
        ({"text": "T", "colour": "red"}, mnemolog.Invalid, "colour"),
        ({"text": "T", "kind": "evidence"}, mnemolog.Invalid, "source"),
        ({"text": "T", "ref": "turn"}, mnemolog.Invalid, "already used"),
        ({"text": "T", "derived_from": ["later"]}, mnemolog.Invalid, "later"),
        ({"text": "T", "ref": "me", "derived_from": ["me"]}, mnemolog.Invalid, "me"),
        ({"text": "T" * (256 * 1024 + 1)}, mnemolog.TooLarge, "256 KiB"),
        ({"text": "T", "tags": [secrets.token_hex(2000) for _ in range(1000)]}, mnemolog.TooLarge, "limit"),
        ({"text": "T", "derived_from": [UNKNOWN_MEMORY]}, mnemolog.NotFound, UNKNOWN_MEMORY),
        ({"text": "T", "derived_from": [erased]}, mnemolog.Erased, erased),
    ]
    for bad, error, cause in cases:
        with pytest.raises(error, match=f"record 5: .*{cause}"):
            getattr(ledger, call)([*CONVERSATION, bad, {"text": "Last", "ref": "later"}])
        assert position(ledger) == before


def test_an_import_names_a_bad_record_by_its_line(ledger):
    with pytest.raises(mnemolog.Invalid, match=r"line 9: valid_from.*zone"):
        ledger.import_records([{"text": "A"}, {"text": "B", "valid_from": "2026-01-01T09:00"}], lines=[2, 9])


def test_a_reused_request_id_stops_a_batch_before_it_starts(ledger):
    ledger.remember("First", request_id="request-1")
    with pytest.raises(mnemolog.Conflict, match="record 2"):
        ledger.remember_many([{"text": "Fine"}, {"text": "Other", "request_id": "request-1"}])
    assert texts(ledger.memories()) == ["First"]


def test_a_batch_of_large_records_is_split_into_chunks_that_fit(ledger):
    records = [record | {"text": f"{n} " + "x" * 250_000} for n, record in enumerate(chain(9))]
    written = ledger.remember_many(records)
    assert texts(written) == [record["text"] for record in records]
    assert [memory.derived_from for memory in written[1:]] == [[id] for id in ids(written[:-1])]


@pytest.mark.parametrize("call", ["remember_many", "import_records"])
def test_repeating_an_interrupted_call_finishes_it(store, ledger, call):
    # The keyed values would go round again if the repeat took them for new writes.
    records = [*({"text": text, "key": "door"} for text in ("open", "shut")), *chain(1200)]
    with mnemolog.open(**store) as direct, pytest.raises(Interrupted):
        getattr(direct, call)(records, progress=interrupt)
    assert 0 < len(everything(ledger)) < len(records)

    getattr(ledger, call)(records)
    written = everything(ledger)
    assert texts(written) == [record["text"] for record in records]
    assert [memory.derived_from for memory in written[3:]] == [[id] for id in ids(written[2:-1])]


def test_importing_twice_changes_nothing(ledger):
    assert counts(ledger.import_records(CONVERSATION)) == (4, 0, 0)
    before = position(ledger)
    assert counts(ledger.import_records(CONVERSATION)) == (0, 4, 0)
    assert position(ledger) == before


def test_importing_again_does_not_undo_a_correction(ledger):
    ledger.import_records(CONVERSATION)
    ledger.correct(next(ledger.memories()).id, "Ada: I moved to York")
    before = everything(ledger)
    ledger.import_records(CONVERSATION)
    assert everything(ledger) == before


def test_importing_an_edited_file_adds_only_what_is_new_or_rests_on_it(ledger):
    ledger.import_records(CONVERSATION)
    turn, fact, other, summary = CONVERSATION
    edited = [{"text": "A new first line"}, turn, fact, other | {"text": "Bo: I left"}, summary]
    assert counts(ledger.import_records(edited)) == (3, 2, 0)
    assert texts(ledger.memories())[4:] == ["A new first line", "Bo: I left", summary["text"]]


def test_importing_again_does_not_bring_back_what_was_erased(ledger):
    ledger.import_records(CONVERSATION)
    ledger.erase(subject="Ada")
    extended = [*CONVERSATION, {"text": "Ada likes Leeds", "derived_from": ["fact"]}]
    assert counts(ledger.import_records(extended)) == (0, 1, 4)
    ledger.rebuild()
    assert counts(ledger.import_records(extended)) == (0, 1, 4)
    assert texts(ledger.memories()) == ["Bo: I stayed"]


@pytest.mark.direct
@pytest.mark.parametrize("shape", ["a chain", "a fan"])
def test_a_correction_flags_ten_thousand_derivatives(ledger, shape):
    records = chain(10_001)
    if shape == "a fan":
        records[1:] = [record | {"derived_from": ["r0"]} for record in records[1:]]
    ledger.import_records(records)
    [root] = ledger.page(limit=1).memories

    fix = ledger.correct(root.id, "A different first step")

    assert ledger.status().memories == {"active": 1, "superseded": 1, "needs_review": 10_000}
    assert statuses(ledger, root, fix) == ["superseded", "active"]
    assert len(ledger.impact(root.id).memories) == 10_000


def test_a_write_returns_what_its_writer_would_then_read(ledger, actor):
    scout = actor("scout", read=["work"], write=["work"])
    written = scout.remember_many(
        [
            {"ref": "old", "text": "The port is 80", "key": "port", "scope": "work"},
            {"text": "Open port 80", "derived_from": ["old"], "scope": "work"},
            {"text": "The port is 443", "key": "port", "scope": "work"},
            {"text": "Sale on", "valid_until": "2001-01-01", "scope": "work"},
            {"text": "Always use TLS", "kind": "instruction", "scope": "work"},
        ]
    )
    assert [each.status for each in written] == ["superseded", "needs_review", "active", "expired", "pending"]
    assert written == [scout.get(each.id) for each in written]

    corrected = scout.correct(written[2].id, "The port is 8443", reason="moved")
    assert corrected == scout.get(corrected.id)
