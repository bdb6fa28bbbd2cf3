import csv
import io
import re
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import mnemolog
from mnemolog.integrations.exporting import writers
from mnemolog.integrations.importing.pipeline import import_path
from mnemolog.ledger import cells

AWKWARD = [
    "=1+1",
    "'=quoted",
    " padded\r\nand CRLF\t",
    "a;=cmd()\n@b",
    '- "bullet", 茶\u2028\x1b[31m',
    "```\n# <b>x</b>",
]


@pytest.fixture(scope="module")
def new_ledger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ledger")
    with ExitStack() as opened, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MNEMOLOG_EMBEDDER", "none")
        yield lambda: opened.enter_context(mnemolog.open(folder, space=uuid.uuid4().hex))


@pytest.fixture(scope="module")
def varied(new_ledger):
    ledger = new_ledger()
    bot = ledger.as_token(ledger.add_actor("bot").token)
    ledger.remember_many(
        {
            "text": text,
            "source": text,
            "tags": [text, "a;b"],
            "scope": "=odd",
            "metadata": {"said": text, "n": 1.5},
        }
        for text in AWKWARD
    )
    heard = bot.remember("Heard: 40 a unit", source="mail:7", subjects=["Reyes, Dana"], session="007")
    budget = ledger.remember(
        "Budget", derived_from=[heard.id], observed_at="2026-03-04T05:06:07.000008+02:00"
    )
    revised = bot.correct(heard.id, "Heard: 44 a unit", kind="evidence", source="mail:9")
    ledger.confirm(budget.id)  # It now rests on a later memory.
    bot.remember("Dear", kind="inference", derived_from=[revised.id], quote="44", review_after="2999-01-01")
    rule = ledger.approve(bot.remember("Always ask", kind="instruction").id)
    ledger.remember("Not today", kind="instruction", overrides=[rule.id], end_condition="done")
    ledger.remember("30 days", key="notice", valid_from="2025-01-01")
    ledger.remember("60 days", key="notice", valid_from="2025-06-01", valid_until="2999-01-01")
    bot.remember("Waits", kind="skill")
    return ledger


def saved(ledger, format, folder, **filters):
    path = folder / f"export.{format}"
    path.write_bytes("".join(writers.FORMATS[format](ledger.memories(**filters))).encode())
    return path


def described(ledger):
    """Current memories, without what belongs to one ledger."""
    memories = {memory.id: memory for memory in ledger.memories()}
    own = {"id", "position", "recorded_at", "actor", "supersedes", "cause", "reason"}
    return {
        memory.text: memory.model_dump(exclude=own)
        | {
            name: [memories[id].text for id in getattr(memory, name)]
            for name in ("derived_from", "overrides")
        }
        for memory in memories.values()
    }


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_imports_to_the_same_current_memories(varied, new_ledger, format, tmp_path):
    path, other = saved(varied, format, tmp_path), new_ledger()
    report = import_path(other, path)
    assert (report.agents, report.notes, report.skipped) == (["bot-import"], [], [])
    assert described(other) == described(varied)
    for ledger in (other, varied):
        before = ledger.status().position
        assert (import_path(ledger, path).unchanged, ledger.status().position) == (report.added, before)


def test_what_is_not_current_does_not_become_so(varied, new_ledger, tmp_path):
    report = import_path(new_ledger(), saved(varied, "csv", tmp_path, status=["superseded", "pending"]))
    assert (report.added, report.skipped[0].count) == (0, 3)


def test_losing_a_source_does_not_raise_standing(new_ledger, tmp_path):
    ledger, other = new_ledger(), new_ledger()
    heard = ledger.as_token(ledger.add_actor("bot").token).remember("Heard")
    ledger.remember("So", scope="kept", derived_from=[heard.id], quote="Heard")
    report = import_path(other, saved(ledger, "jsonl", tmp_path, scope="kept"))
    assert [memory.standing.certainty for memory in other.memories()] == ["reported"]
    assert len(report.notes) == 2


def test_edits_corrections_and_erasures_since_an_export_are_respected(new_ledger, tmp_path):
    ledger, other = new_ledger(), new_ledger()
    _, two, three = ledger.remember_many({"text": text} for text in ("One", "Two", "Three"))
    path = saved(ledger, "csv", tmp_path)
    import_path(other, path)
    ledger.correct(two.id, "Two, corrected")
    ledger.erase(ids=[three.id])
    path.write_bytes(path.read_bytes().replace(b"One", b"One edited"))
    report = import_path(ledger, path)
    assert (report.corrected, report.unchanged, report.erased) == (1, 1, 1)
    assert set(described(ledger)) == {"One edited", "Two, corrected"}

    assert import_path(other, saved(ledger, "jsonl", tmp_path)).corrected == 2
    assert set(described(other)) == {"One edited", "Two, corrected", "Three"}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_the_file(varied, separator):
    text = io.StringIO("".join(writers.as_csv(varied.memories())), newline="")
    found = [cell for row in csv.reader(text, delimiter=separator) for cell in row]
    assert found and not [cell for cell in found if re.match(r"\s*[-=+@]", cell)]


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("=-@'\"; \t\r\n\\a\x85＝"))
def test_a_guarded_cell_reads_back_exactly_even_if_trimmed(text):
    assert cells.unguarded(cells.guarded(text).strip()) == text


def test_nothing_typed_becomes_markup_in_markdown(varied):
    page = MarkdownIt().render("".join(writers.as_markdown(varied.memories())))
    assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "pre", "code", "ul", "li"}
    assert (page.count("<h1>"), page.count("<h2>")) == (1, len(described(varied)))
    assert "```\n# &lt;b&gt;x&lt;/b&gt;\n</code></pre>" in page and "\x1b" not in page


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_restricted_memory_stays_so_without_its_sources(new_ledger, format, tmp_path):
    ledger, other = new_ledger(), new_ledger()
    secret = ledger.remember("Margin is 4%", scope="finance")
    ledger.remember("Discount at most 3%", scope="desk", derived_from=[secret.id])
    path, before = saved(ledger, format, tmp_path, scope="desk"), list(ledger.memories())
    for target in (ledger, other, other):
        import_path(target, path)
    assert list(ledger.memories()) == before
    assert [memory.scope for memory in other.memories()] == ["restricted/unknown/desk"]
    assert list(other.as_token(other.add_actor("clerk").token).memories()) == []


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@pytest.mark.parametrize("kind", ["report", "preference"])
def test_a_guess_stays_a_guess_without_its_sources(new_ledger, format, kind, tmp_path):
    ledger, other = new_ledger(), new_ledger()
    guess = ledger.remember("They may be leaving", kind="inference", scope="sales")
    ledger.remember("The contract ends in May", kind=kind, scope="desk", derived_from=[guess.id])
    path, before = saved(ledger, format, tmp_path, scope="desk"), list(ledger.memories())
    assert [import_path(target, path).unchanged for target in (ledger, other, other)] == [1, 0, 1]
    assert list(ledger.memories()) == before
    assert [(m.kind, m.standing.certainty) for m in other.memories()] == [("inference", "inferred")]
    assert [memory.scope for memory in other.memories()] == ["restricted/unknown/desk"]
