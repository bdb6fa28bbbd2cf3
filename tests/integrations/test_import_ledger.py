"""What an import makes of entries: their standing, their lineage, and what a second run does."""

import json
import sqlite3
import uuid
from contextlib import closing

import pytest

import mnemolog
from mnemolog.integrations.importing import pipeline
from mnemolog.integrations.importing.entries import Entry, Options, Reader, Skip
from mnemolog.integrations.importing.source import Source


@pytest.fixture
def store(ledger, tmp_path):
    """Imports these entries as if they were an agent's store."""

    def run(*items, into=ledger, **options):
        reader = Reader("store", "a store", lambda source: False, lambda source, options: iter(items))
        return pipeline.import_path(into, tmp_path, Options(chunk_records=2, **options), format=reader)

    return run


@pytest.fixture
def file(ledger, tmp_path):
    def run(*records, name="notes.jsonl", into=ledger, dry_run=False, chunk=2, **options):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return pipeline.import_path(
            into, tmp_path / name, Options(chunk_records=chunk, **options), dry_run=dry_run
        )

    return run


def entry(id, text, *, fields=(), **more):
    return Entry(f"entry {id}", {"text": text, **dict(fields)}, id=id, **more)


def changes(report):
    return {
        name: count for name in ("added", "corrected", "ended", "erased") if (count := getattr(report, name))
    }


def texts(ledger, **filters):
    return [memory.text for memory in ledger.memories(**filters)]


def test_a_store_is_an_agents_word_except_where_a_person_wrote(ledger, store):
    skill = entry("c", "How to deploy", fields={"kind": "skill"})
    report = store(entry("a", "Heard", author="Lee"), entry("b", "Decided", by_person=True), skill)
    heard, decided = ledger.memories()
    assert (heard.actor, heard.standing.certainty, heard.metadata) == (
        "store-import",
        "reported",
        {"author": "Lee"},
    )
    assert (decided.actor, decided.standing.by_person) == ("owner", True)
    assert (report.pending, texts(ledger, status="pending")) == (1, ["How to deploy"])


def test_the_user_can_take_a_store_as_their_own_word_later(ledger, store):
    store(entry("a", "Heard"))
    assert changes(store(entry("a", "Heard"), mine=True)) == {"corrected": 1}
    assert changes(store(entry("a", "Heard"))) == {}
    assert [memory.standing.by_person for memory in ledger.memories()] == [True]


def test_an_import_gives_nobody_more_than_their_token_does(ledger, store):
    bot, user = (ledger.as_token(ledger.add_actor(role, role=role).token) for role in ("agent", "user"))
    rule = entry("a", "Always ship", fields={"kind": "instruction"}, by_person=True, approved=True)
    assert store(rule, into=bot, mine=True).pending == 1
    with pytest.raises(mnemolog.Forbidden, match="--mine"):
        store(entry("b", "Heard"), into=user)
    with pytest.raises(mnemolog.Invalid, match="not an agent"):
        store(entry("b", "Heard"), agent="user")
    assert texts(ledger) == []


def test_an_owners_token_can_import_as_an_agent(ledger, store):
    store(entry("a", "Heard"), into=ledger.as_token(ledger.add_actor("ops", role="owner").token))
    assert [memory.actor for memory in ledger.memories()] == ["store-import"]


def test_past_versions_become_corrections_once(ledger, store):
    past = [{"text": "One"}, {"text": "Two"}, {"text": "Three"}]
    assert changes(store(entry("a", "Two", earlier=past[:1]))) == {"added": 1}
    assert changes(store(entry("a", "Four", earlier=past))) == {"corrected": 1}
    assert changes(store(entry("a", "Four", earlier=past))) == {}
    assert changes(store(entry("a", "One"))) == {"corrected": 1}
    [current] = ledger.memories()
    assert [version.text for version in ledger.history(current.id)] == ["One", "Two", "Three", "Four", "One"]


def test_a_change_in_the_store_does_not_overrule_a_person(ledger, store):
    store(entry("a", "Low"))
    ledger.correct(next(ledger.memories()).id, "Medium")
    assert changes(store(entry("a", "Low"))) == {}
    assert store(entry("a", "High")).pending == 1
    assert texts(ledger) == ["Medium"]


def test_an_entry_can_end_and_come_back(ledger, store):
    store(entry("a", "One"), entry("b", "Two", ended="expired"))
    ended = entry("a", "One", ended="retracted")
    assert (changes(store(ended)), changes(store(ended))) == ({"ended": 1}, {})
    assert (texts(ledger, status="retracted"), texts(ledger, status="expired")) == (["One"], ["Two"])
    store(entry("a", "One"))
    assert texts(ledger) == ["One"]


def test_a_partial_entry_keeps_the_fields_that_it_lacks(ledger, store):
    store(entry("a", "Two", fields={"scope": "ada", "subjects": ["Ada"], "observed_at": "2026-02-02"}))
    assert changes(store(entry("a", "Two", earlier=[{"text": "One"}], partial=True))) == {}
    assert changes(store(entry("a", "One", fields={"observed_at": "2026-01-01"}, partial=True))) == {}
    store(entry("a", "Three", partial=True))
    assert texts(ledger, scope="ada", subject="Ada") == ["Three"]


def test_an_older_copy_of_a_store_that_only_goes_forward_undoes_nothing(ledger, store):
    store(entry("a", "New", fields={"observed_at": "2026-02-02"}), entry("b", "Deleted", ended="retracted"))
    old = entry("a", "Old", fields={"observed_at": "2026-01-01", "subjects": ["Ada"]}, only_forward=True)
    store(old, entry("b", "Deleted", fields={"tags": ["x"]}, only_forward=True))
    assert texts(ledger) == texts(ledger, subject="Ada") == ["New"]
    assert changes(store(old)) == {}


def test_an_entry_that_gains_grants_leaves_no_open_copy(ledger, store):
    store(entry("a", "Pay", fields={"key": "pay", "scope": "hr"}), scope="old")
    store(
        entry("a", "Pay", fields={"key": "pay", "scope": "hr"}, grants=["user:a/b", "role:owner"]),
        scope="old",
    )
    assert [memory.scope for memory in ledger.memories()] == ["restricted/role:owner+user:a%2Fb/old/hr"]


def test_what_a_store_cannot_give_is_counted_and_explained(ledger, store):
    kept = entry("a", "Kept", fields={"derived_from": ["gone"]})
    report = store(kept, kept, entry("b", " "), entry("c", "x" * 300_000), Skip("line 9", "a template"))
    assert (texts(ledger), report.unchanged) == (["Kept"], 1)
    assert [(each.reason[:22], each.places) for each in report.skipped] == [
        ("text is empty", ["entry b"]),
        ("text is over the limit", ["entry c"]),
        ("a template", ["line 9"]),
    ]
    assert "Citations left out" in report.notes[0]


CHAIN = [{"ref": f"r{n}", "text": f"Step {n}", "derived_from": [f"r{n - 1}"][:n]} for n in range(5)]


def test_lineage_holds_across_chunks_and_in_any_order(ledger, file):
    file(*reversed(CHAIN))
    steps = list(ledger.memories())
    assert [step.derived_from for step in steps[1:]] == [[step.id] for step in steps[:-1]]
    assert changes(file(*CHAIN)) == {}
    assert ledger.import_records(CHAIN).unchanged == 5


def test_a_refusal_in_a_late_chunk_writes_nothing(ledger, file):
    with pytest.raises(mnemolog.NotFound, match="line 6"):
        file(*CHAIN, {"text": "Last", "derived_from": ["m_0000000000000000"]})
    narrow = ledger.as_token(ledger.add_actor("narrow", write=["a"]).token)
    with pytest.raises(mnemolog.Forbidden, match="line 6"):
        file(*(step | {"scope": "a"} for step in CHAIN), {"text": "Last", "scope": "b"}, into=narrow)
    assert texts(ledger) == []


def test_an_import_that_was_cut_short_is_finished_by_the_next(ledger, file, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    records = [*({"text": text, "key": "door"} for text in ("open", "shut", "open")), *CHAIN]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(KeyboardInterrupt):
        pipeline.import_path(ledger, tmp_path / "notes.jsonl", Options(chunk_records=2), progress=interrupt)
    assert changes(file(*records)) == {"added": 6}
    assert texts(ledger)[:2] == ["open", "Step 0"]


def test_small_ids_belong_to_their_file_and_unique_ones_to_any(ledger, file):
    unique = str(uuid.uuid4())
    file({"id": 1, "text": "One"}, {"id": unique, "text": "Two"})
    report = file({"id": 1, "text": "Other"}, {"id": unique, "text": "Three"}, name="other.jsonl")
    assert (changes(report), texts(ledger)) == ({"added": 1, "corrected": 1}, ["One", "Other", "Three"])


def test_what_was_erased_stays_out_however_the_file_changes(ledger, file):
    secret = {"text": "Ada is ill", "subjects": ["Ada"]}
    file(secret | {"id": 1}, *CHAIN[:2], {"text": "So she is away", "derived_from": [1]})
    ledger.erase(subject="Ada")
    ledger.rebuild()
    assert changes(file({"id": 1, "text": "Ada is unwell"})) == {"erased": 1}
    assert changes(file(secret | {"tags": ["new"]}, {"text": "So she is away"}, name="moved.json")) == {
        "erased": 2
    }
    assert changes(file(secret | {"id": 2}, *CHAIN[:2], {"text": "New", "derived_from": [2]})) == {
        "erased": 2
    }
    bot = ledger.as_token(ledger.add_actor("bot").token)
    assert changes(file(secret, into=bot)) == {"erased": 1}
    assert texts(ledger) == ["Step 0", "Step 1"]


@pytest.mark.parametrize(("first", "second"), [(None, "b"), ("a", None), ("a", "b")])
def test_what_was_erased_stays_out_of_another_scope_unless_the_user_allows_it(ledger, file, first, second):
    ill, unique = {"id": 1, "text": "Ada is ill", "scope": "hr"}, {"id": str(uuid.uuid4()), "scope": "hr"}
    file(ill, unique | {"text": "Bo is ill"}, {"text": "Kept"}, scope=first)
    ledger.erase(matching="is ill")
    again = [ill, unique | {"text": "Bo is unwell"}, {"text": "Kept"}, {"text": "Ada is ill", "scope": "x"}]
    report = file(*again, name="moved.jsonl", scope=second)
    assert changes(report) == {"added": 2, "erased": 2} and "--allow-erased-elsewhere" in report.notes[0]
    assert changes(file(*again, scope=second, allow_erased_elsewhere=True)) == {"added": 2}
    assert changes(file(ill | {"id": 9}, scope=first, allow_erased_elsewhere=True)) == {"erased": 1}


def test_entries_that_have_gone_are_reported_expired_on_request_and_can_return(ledger, file):
    def run(*said, **options):
        report = file(*({"text": text} for text in said), agent="clerk", **options)
        return changes(report), report.gone, [each.text for each in report.first_gone]

    run("One", "Two", "Three")
    run("Other", name="other.jsonl")
    assert run("One", "Second") == ({"added": 1}, 2, ["Two", "Three"])
    assert run(expire_gone=True)[:2] == ({}, 4)
    for dry_run in (True, False):
        assert run("One", "Second", expire_gone=True, dry_run=dry_run) == ({"ended": 2}, 0, ["Two", "Three"])
    assert run("One", "Second", "Three") == ({"corrected": 1}, 0, [])
    assert texts(ledger) == ["One", "Other", "Second", "Three"]


def test_what_is_only_changed_or_not_read_has_not_gone(ledger, store):
    turn = entry("t", "Hello", fields={"kind": "source"})
    store(entry("a", "Low"), entry("b", "Synced"), turn, transcripts=True)
    low, synced, _ = ledger.memories()
    ledger.set_policy(gated=["report"])
    items = entry("a", "High"), Skip("line 2", "written there from a ledger", memory=synced.id)
    report = store(*items, expire_gone=True)
    assert (report.pending, report.gone, report.ended) == (1, 0, 0)
    with pytest.raises(mnemolog.NotFound, match="not imported from"):
        ledger.expire_imported("another store", [low.id])


@pytest.mark.parametrize("chunk", [2, 100])
def test_a_dry_run_counts_as_the_real_one_does(ledger, file, chunk):
    file({"id": 1, "text": "Old"}, {"text": "open", "key": "door"}, agent="clerk")
    ledger.remember("Held", tags=["a"])
    records = [{"text": "Held"}, {"text": "Twice", "tags": ["a"]}, {"id": 1, "text": "New"}, *CHAIN[:3]]
    records += [{"text": "shut", "key": "door"}, {"text": "Rule", "kind": "instruction"}, {"text": "Twice"}]
    records += [{"text": "ajar", "key": "door"}, {"text": "shut", "key": "door"}]
    position = ledger.status().position
    preview = file(*records, agent="clerk", dry_run=True, chunk=chunk)
    assert ledger.status().position == position
    real = file(*records, agent="clerk", chunk=chunk)
    assert (real.added, real.unchanged, real.corrected, real.pending) == (8, 2, 1, 1)
    assert preview.model_copy(update={"dry_run": False, "preview": []}) == real


def test_the_same_words_about_someone_else_are_not_taken_for_erased(ledger, file):
    file({"text": "Allergic to nuts", "subjects": ["Ada"]})
    ledger.erase(subject="Ada")
    assert changes(file({"text": "Allergic to nuts", "subjects": ["Bo"]})) == {"added": 1}


def test_an_erased_subject_stays_out_though_the_same_is_said_of_another(ledger, file):
    rows = [{"id": who, "text": "Allergic to nuts", "subjects": [who]} for who in ("Ada", "Bo")]
    file(*rows)
    ledger.erase(subject="Ada")
    assert changes(file(*rows, name="moved.jsonl")) == {"erased": 1}
    assert [memory.subjects for memory in ledger.memories()] == [["Bo"]]


def test_the_same_words_under_a_new_heading_correct_nothing(ledger, tmp_path):
    def imported(*people):
        (tmp_path / "team.md").write_text("".join(f"## {who}\n- On leave\n" for who in people))
        return changes(pipeline.import_path(ledger, tmp_path / "team.md"))

    imported("Ada")
    assert imported("Bo", "Ada") == {"added": 1}
    ledger.erase(matching="Bo: On leave")
    assert imported("Cy", "Ada", "Bo") == {"added": 1, "erased": 1}
    assert texts(ledger) == ["team: Ada: On leave", "team: Cy: On leave"]


def test_a_database_in_use_is_read_whole_and_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state.db", isolation_level=None)) as live:
        live.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE notes (text); INSERT INTO notes VALUES ('One')"
        )
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with Source(tmp_path / "state.db").database() as database:
            assert [row["text"] for row in database.execute("SELECT * FROM notes")] == ["One"]
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_was_erased_stays_out_after_a_restore(ledger, file, tmp_path):
    file({"text": "Ada is ill", "subjects": ["Ada"]}, {"text": "The lease ends in May"})
    ledger.backup(tmp_path / "older")
    file({"text": "Imported after the log ends"})
    ledger.erase(subject="Ada")
    ledger.backup(tmp_path / "newer")
    (tmp_path / "newer/keys.jsonl").replace(tmp_path / "older/keys.jsonl")
    with mnemolog.open(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "older")
        edited = {"text": "Ada is ill", "subjects": ["Ada"], "tags": ["new"]}
        report = file(edited, {"text": "Imported after the log ends"}, into=restored)
        assert changes(report) == {"added": 1, "erased": 1}
        assert texts(restored) == ["The lease ends in May", "Imported after the log ends"]
        restored.backup(tmp_path / "whole")
    with mnemolog.open(tmp_path / "restored again") as restored:
        restored.restore(tmp_path / "whole")
        report = file(edited, into=restored, scope="other"), file(edited, into=restored)
        assert (report[0].erased, report[1].first_gone[-1].text) == (1, "Imported after the log ends")
