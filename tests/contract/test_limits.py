import json
import random
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

import mnemolog
from tests.contract.support import code_of, error_of, ids, position, texts

KIB = 1024


def nested(levels):
    return {"a": nested(levels - 1) if levels > 1 else 1}


def metadata_of(size):
    return {"a": "x" * (size - len(json.dumps({"a": ""}, separators=(",", ":"))))}


@pytest.mark.parametrize("letter", ["a", "🗓", "\x01"], ids=["ascii", "four bytes", "escaped in JSON"])
def test_text_may_fill_256_kib_and_no_more(ledger, letter):
    text = letter * (256 * KIB // len(letter.encode()))
    memory = ledger.remember(text)
    assert ledger.get(memory.id).text == text
    with pytest.raises(mnemolog.TooLarge, match="256 KiB"):
        ledger.remember(text + "a")
    assert code_of(ledger.correct, memory.id, text + "a") == "too_large"


def test_metadata_may_fill_64_kib_and_32_levels_and_no_more(ledger):
    for metadata in (metadata_of(64 * KIB), nested(32)):
        assert ledger.remember("Text", metadata=metadata).metadata == metadata
    with pytest.raises(mnemolog.TooLarge, match="64 KiB"):
        ledger.remember("Text", metadata=metadata_of(64 * KIB + 1))
    with pytest.raises(mnemolog.TooLarge, match="32 levels"):
        ledger.remember("Text", metadata=nested(33))


def test_a_memory_may_be_at_every_limit_at_once_but_cite_no_more_than_1000(ledger):
    sources = ids(ledger.remember_many([{"text": f"Source {n}"} for n in range(1001)]))
    letters = [chr(code) for code in range(1, 128)]
    text = "".join(random.Random(0).choices(letters, k=256 * KIB))

    memory = ledger.remember(text, derived_from=sources[:1000], metadata=metadata_of(64 * KIB))
    assert (memory.text, memory.derived_from) == (text, sources[:1000])
    with pytest.raises(mnemolog.TooLarge, match="1,000"):
        ledger.remember("Summary", derived_from=sources)


@pytest.mark.parametrize("bad", ["a\0b", "a\ud800b"], ids=["NUL", "unpaired surrogate"])
def test_what_is_not_text_is_invalid_wherever_it_is_put(ledger, bad):
    memory, decision = ledger.remember("Text").id, ledger.context("text").decision
    fields = dict.fromkeys(["scope", "key", "source", "session", "end_condition", "request_id"], bad)
    fields |= {"subjects": [bad], "tags": [bad], "derived_from": [bad]}
    codes = {field: code_of(ledger.remember, "More", **{field: value}) for field, value in fields.items()}
    for name in ("remember", "recall", "context", "get", "signal", "source_changed", "add_actor"):
        codes[name] = code_of(getattr(ledger, name), bad)
    codes |= {
        "correct": code_of(ledger.correct, memory, bad),
        "reason": code_of(ledger.retract, memory, reason=bad),
        "attest": code_of(ledger.attest, memory, bad),
        "decide": code_of(ledger.decide, decision, bad),
        "erase": code_of(ledger.erase, matching=bad),
        "memories": code_of(ledger.memories, scope=bad),
        "remember_many": code_of(ledger.remember_many, [{"text": bad}]),
    }
    assert codes == dict.fromkeys(codes, "invalid")
    assert position(ledger) == 2


def test_metadata_holds_any_json_and_nothing_else(ledger):
    odd = {"nul\0": "\0", "": [2**63 - 1, -0.5, {}, []]}
    assert ledger.remember("Text", metadata=odd).metadata == odd
    for bad in ([1], "text", {"a": float("nan")}, {"a": "\ud800"}, {"a": object()}):
        assert code_of(ledger.remember, "More", metadata=bad) == "invalid", bad


def test_malformed_input_is_refused_by_the_name_of_its_field(ledger):
    cases = [
        ("text", ""),
        ("text", " \n"),
        ("text", None),
        ("text", 7),
        ("kind", "rumour"),
        ("scope", "a//b"),
        ("scope", "/a"),
        ("scope", "a/"),
        ("key", ""),
        ("subjects", [""]),
        ("tags", [7]),
        ("observed_at", "yesterday"),
        ("observed_at", "2026-02-30"),
        ("valid_until", 1_700_000_000),
        ("colour", "red"),
    ]
    for field, value in cases:
        error = error_of(ledger.remember, **{"text": "Text", field: value})
        assert isinstance(error, mnemolog.Invalid), (field, value)
        assert field in str(error)
    assert position(ledger) == 0


def test_malformed_reads_are_invalid(ledger):
    for options in ({"status": "lost"}, {"as_of": -1}, {"as_of": 1}, {"as_of": True}, {"valid_at": "soon"}):
        assert code_of(ledger.memories, **options) == "invalid", options
    assert code_of(ledger.recall, "text", limit=0) == code_of(ledger.context, "text", budget=-1) == "invalid"


def test_evidence_needs_a_source(ledger):
    with pytest.raises(mnemolog.Invalid, match="source"):
        ledger.remember("It failed", kind="evidence")
    with pytest.raises(mnemolog.Invalid, match="source"):
        ledger.correct(ledger.remember("It passed", source="chat").id, "It failed", kind="evidence")


def test_a_period_must_end_after_it_starts(ledger):
    for end in ("2026-08-13", "2026-08-14"):
        assert code_of(ledger.remember, "Text", valid_from="2026-08-14", valid_until=end) == "invalid"


def test_a_time_of_day_needs_a_zone(ledger):
    for naive in ("2026-08-14T09:30", datetime.fromisoformat("2026-08-14T09:30")):
        for field in ("observed_at", "valid_from", "valid_until", "review_after"):
            with pytest.raises(mnemolog.Invalid, match=f"{field}.*zone"):
                ledger.remember("Text", **{field: naive})
        for field in ("as_of", "valid_at"):
            with pytest.raises(mnemolog.Invalid, match=f"{field}.*zone"):
                ledger.memories(**{field: naive})


def test_every_spelling_of_a_moment_means_the_same(ledger):
    spellings = [
        "2026-08-14",
        date(2026, 8, 14),
        "2026-08-14T00:00Z",
        "2026-08-13T19:00:00-05:00",
        datetime(2026, 8, 14, 2, tzinfo=timezone(timedelta(hours=2))),
    ]
    read = {ledger.remember(f"Text {n}", observed_at=time).observed_at for n, time in enumerate(spellings)}
    assert read == {datetime(2026, 8, 14, tzinfo=UTC)}


def test_the_first_and_last_dates_and_the_epoch_are_ordinary(ledger):
    ledger.remember("Always", valid_from="0001-01-01", valid_until="9999-12-31T23:59:59.999999Z")
    ledger.remember("Before", valid_until="1970-01-01")
    ledger.remember("After", valid_from="1970-01-01")
    assert texts(ledger.memories(valid_at="0001-01-01")) == ["Always", "Before"]
    assert texts(ledger.memories(valid_at="1970-01-01")) == texts(ledger.memories()) == ["Always", "After"]
    assert texts(ledger.context("always").memories) == ["Always"]


def test_scopes_are_matched_by_whole_segments_and_never_as_patterns(ledger):
    scopes = ["a", "a/b", "ab", "a b", "A", "%", "_", "a*", "..", "a/.."]
    ledger.remember_many([{"text": scope, "scope": scope} for scope in scopes])
    assert texts(ledger.memories(scope="a")) == ["a", "a/b", "a/.."]
    for scope in scopes[1:]:
        assert texts(ledger.memories(scope=scope)) == [scope]
    assert texts(ledger.memories(scope="a/unused")) == []


def test_a_closed_ledger_says_so(open_ledger):
    ledger = open_ledger()
    ledger.close()
    ledger.close()
    assert code_of(ledger.remember, "Text") == code_of(ledger.memories) == "unavailable"


def test_the_limit_on_a_write_counts_its_text_however_well_that_compresses(ledger):
    tags = [f"{number:04}".ljust(4000, "a") for number in range(251)]
    for write in (
        lambda: ledger.remember("Tagged", tags=tags),
        lambda: ledger.remember_many([{"text": "First"}, {"text": "Tagged", "tags": tags}]),
        lambda: ledger.import_records([{"text": "First"}, {"text": "Tagged", "subjects": tags}]),
        lambda: ledger.set_aliases("Ada", tags),
        lambda: ledger.add_actor("bot", read=tags),
        lambda: ledger.context("query", subjects=tags),
    ):
        with pytest.raises(mnemolog.TooLarge, match="1,000,000"):
            write()
    assert ledger.status().position == 0

    assert ledger.remember("Tagged", tags=tags[:245]).tags == tags[:245]
    # JSON spells each of these in six bytes.
    assert len(ledger.remember("\x01" * 256 * KIB).text) == 256 * KIB
