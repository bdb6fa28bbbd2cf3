import json
import random

import pytest

from mnemolog.events.errors import Invalid, TooLarge
from mnemolog.integrations.importing import decoding
from mnemolog.integrations.importing.entries import Entry, Options
from mnemolog.integrations.importing.pipeline import checked, reader_for
from mnemolog.integrations.importing.source import Source

FORMATS = {
    "hermes": "hermes",
    "openclaw": "openclaw",
    "chief-of-staff": "chief-of-staff",
    "mem0/listing.json": "mem0",
    "mem0/history.json": "mem0",
    "letta/blocks.json": "letta",
    "letta/passages.json": "letta",
    "letta/clerk.af": "letta",
    "mcp-memory.jsonl": "mcp-memory",
    "graphiti.json": "graphiti",
    "claude-code": "claude-code",
    "honcho.json": "honcho",
    "hindsight.json": "hindsight",
    "lancedb.json": "lancedb",
    "openhermit/dump.sql": "openhermit",
    "openhermit/table.csv": "openhermit",
    "openhermit/rows.jsonl": "openhermit",
}
EVERYTHING = Options(transcripts=True)
STATUSES = ("active", "pending", "expired", "retracted", "superseded", "needs_review", "needs_confirmation")
every_sample = pytest.mark.parametrize("sample", FORMATS)


def text_files(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file: file.read_text("utf-8") for file in files if file.is_file() and file.suffix != ".db"}


def entries(path, encoding=None):
    source = Source(path, encoding)
    items = reader_for(source, None).read(source, EVERYTHING)
    return [each for item in items for each in getattr(item, "usual", [item]) if isinstance(each, Entry)]


@every_sample
def test_it_reads_alike_however_it_was_saved(samples, sample):
    clean, files = entries(samples / sample), text_files(samples / sample)
    assert clean
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
        for end in ("\n", "\r\n", "\r"):
            for file, text in files.items():
                file.write_text(text, encoding, newline=end)
            named = encoding if encoding in ("utf-16-be", "cp1252") else None
            assert entries(samples / sample, named) == clean, (encoding, end)


@every_sample
def test_it_raises_no_standing_and_adds_nothing_twice_or_once_erased(take, ledger, held, sample):
    first = take(sample, scope="in", transcripts=True)
    assert (first.format, bool(first.added)) == (FORMATS[sample], True)
    agents = [memory for memory in held(*STATUSES).values() if memory.actor == f"{first.format}-import"]
    assert {memory.standing.certainty for memory in agents} <= {"reported", "inferred"}
    assert len(held(*STATUSES)) - len(agents) == (3 if sample == "chief-of-staff" else 0)

    again = take(sample, scope="in", transcripts=True)
    assert (again.added, again.corrected, again.ended) == (0, 0, 0)
    for scope in {memory.scope.split("/")[0] for memory in held(*STATUSES).values()}:
        ledger.erase(scope=scope)
    assert take(sample, scope="in", transcripts=True).erased == again.unchanged
    assert held(*STATUSES) == {}


ODD_VALUES = [None, "", " ", "\0", "\ud800", "a/b//", 0, -1, 1e308, True, [], [[]], [None], {}, {"a": []}]
ODD_VALUES += ["9999-12-31", "0001-01-01T00:00:00+14:00", "x" * 5000]
ODD_TEXT = [
    "\n",
    "\t",
    "```",
    "<!--",
    "-->",
    "---\n",
    "§",
    "- ",
    "# ",
    "|",
    ":",
    '"',
    "\\",
    "[",
    "*a",
    "9" * 30,
]


def with_odd_value(value, pick):
    if not (isinstance(value, dict | list) and value) or pick(range(8)) == 0:
        return pick(ODD_VALUES)
    at = pick(list(value) if isinstance(value, dict) else range(len(value)))
    if pick(range(8)) == 0:
        del value[at]
    else:
        value[at] = with_odd_value(value[at], pick)
    return value


def damaged(file, text, pick):
    if file.suffix in (".json", ".af"):
        return json.dumps(with_odd_value(with_odd_value(json.loads(text), pick), pick))
    if file.suffix == ".jsonl":
        return json.dumps(with_odd_value([json.loads(line) for line in text.splitlines()], pick))
    for _ in range(3):
        at = pick(range(len(text) + 1))
        text = text[:at] + pick(ODD_TEXT) + text[at + pick(range(12)) :]
    return text


@every_sample
def test_damage_gives_memories_or_a_message(samples, sample):
    files, read = text_files(samples / sample), 0
    for seed in range(40):
        pick = random.Random(seed).choice
        for file, text in files.items():
            file.write_text(damaged(file, text, pick), "utf-8")
        try:
            with checked(Source(samples / sample), EVERYTHING, pick([None, FORMATS[sample]])):
                read += 1
        except (Invalid, TooLarge):
            continue
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert read


@pytest.mark.parametrize("name", ["hermes/memories/USER.md", "openclaw/memory/2026-03-02.md"])
def test_a_file_past_the_limit_is_refused_and_nothing_is_written(take, samples, held, name):
    with (samples / name).open("ab") as file:
        file.truncate(decoding.MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(TooLarge, match=f"{name.partition('/')[2]}: .*64 MiB"):
        take(name.partition("/")[0])
    assert held() == {}
