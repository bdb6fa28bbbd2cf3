"""Text that can be cut into entries in two ways, and a store that is named by one of its folders."""

import pytest

from mnemolog import Invalid
from mnemolog.integrations.importing.pipeline import import_path

ENTRY = "To launch:\n- grease the slip\n- warn the ferry"
LIST = "- grease the slip\n- warn the ferry"


@pytest.fixture
def memory_file(samples):
    (samples / "home/memories").mkdir(parents=True)
    return samples / "home/memories/MEMORY.md"


@pytest.mark.parametrize(
    ("alone", "texts"), [(ENTRY, [ENTRY]), (LIST, ["grease the slip", "warn the ferry"])]
)
@pytest.mark.parametrize("grows", [True, False])
def test_hermes_first_entry_stays_cut_as_it_was(take, ledger, held, memory_file, alone, texts, grows):
    before, after = [alone, f"{alone}\n§\nTea is at four"][:: 1 if grows else -1]
    memory_file.write_text(before)
    take("home")
    memory_file.write_text(after)
    dry, real = import_path(ledger, memory_file.parent.parent, dry_run=True), take("home", expire_gone=True)
    assert (dry.added, real.added, real.ended) == (grows, grows, not grows)
    assert list(held()) == ([*texts, "Tea is at four"] if grows else [alone])


def test_an_erased_part_does_not_return_within_the_whole(take, ledger, held, memory_file):
    memory_file.write_text(LIST)
    take("home")
    ledger.erase(ids=[held()["warn the ferry"].id])
    memory_file.write_text(f"{LIST}\n§\nTea is at four")
    assert take("home").erased == 1 and list(held()) == ["grease the slip", "Tea is at four"]


@pytest.mark.parametrize("folder", ["skills", "skills/harbour", "skills/harbour/tide-table"])
def test_hermes_skills_alone_wait_as_in_their_home(take, folder):
    alone, whole = take(f"hermes/{folder}"), take("hermes")
    assert (alone.format, alone.added, alone.pending) == ("hermes", 1, 1)
    assert (whole.unchanged, whole.corrected) == (1, 0)


def test_skills_that_came_in_as_notes_do_not_come_again(take, ledger, samples):
    assert import_path(ledger, samples / "hermes/skills", format="markdown").added
    again = take("hermes/skills")
    assert again.added == 0 and "as Markdown notes" in again.skipped[0].reason


def test_claude_codes_project_folder_is_read_as_its_memory(take, samples):
    (samples / "project").mkdir()
    (samples / "claude-code").rename(samples / "project/memory")
    assert (take("project").format, take("project/memory").added) == ("claude-code", 0)


@pytest.mark.parametrize("file", ["hermes/memories/USER.md", "hermes/state.db", "openclaw/MEMORY.md"])
def test_one_bad_file_stops_no_store(take, samples, file):
    (samples / file).write_bytes(b"caf\xe9")
    store, _, name = file.partition("/")
    report = take(store, transcripts=True)
    assert report.added and [name] in [each.places for each in report.skipped]


@pytest.mark.parametrize(
    "table",
    ['id,text\n1,"Tea\n2,Rope\n3,Pipe of 5"\n', 'text;date\n"Tea;2026-01-05\nPipe of 5";2026-02-11\n'],
)
def test_a_stray_quote_that_a_later_row_closes_is_refused(take, samples, table):
    (samples / "rows.csv").write_text(table)
    with pytest.raises(Invalid, match="line 2: a quote opens a cell that takes in the rows"):
        take("rows.csv")


def test_a_cell_of_several_lines_with_commas_is_not(take, samples):
    (samples / "rows.csv").write_text('id,subject,text\n1,Zoë,"Address:\n1 Quay St, Leeds, UK"\n')
    assert take("rows.csv").added == 1
