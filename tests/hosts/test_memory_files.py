"""MEMORY.md and USER.md as a projection of the ledger, which others may edit."""

import fcntl
import json
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner

import mnemolog
from mnemolog.integrations.hosts.memory_files import STATE_FILE, MemoryFiles
from mnemolog.interfaces.cli import main

both_hosts = pytest.mark.parametrize("home", ["hermes", "openclaw"], indirect=True)
in_hermes = pytest.mark.parametrize("home", ["hermes"], indirect=True)


class Home:
    def __init__(self, host, folder, ledger):
        folder.mkdir()
        self.host, self.folder, self.files = host, folder, MemoryFiles(host, folder)
        self.agent = ledger.as_token(ledger.add_actor(host).token)
        self.memory, self.user = folder / "MEMORY.md", folder / "USER.md"

    def sync(self):
        return self.files.sync(self.agent)

    def synced(self):
        self.sync()
        return self.memory.read_text()

    def add(self, text):
        with self.memory.open("a") as file:
            file.write(f"\n§\n{text}" if self.host == "hermes" else f"- {text}\n")

    def edit(self, old, new):
        assert old in self.memory.read_text()
        self.memory.write_text(self.memory.read_text().replace(old, new))

    def on_disk(self):
        return "".join(file.read_text() for file in self.folder.iterdir())


@pytest.fixture
def ledger(tmp_path):
    with mnemolog.open(tmp_path / "ledger", embedder="none") as opened:
        yield opened


@pytest.fixture
def home(request, tmp_path, ledger):
    return Home(getattr(request, "param", "openclaw"), tmp_path / "memories", ledger)


def waiting(ledger):
    return [(item.action, item.memory and item.memory.text) for item in ledger.pending().items]


@both_hosts
def test_a_correction_and_an_erasure_reach_the_files(ledger, home):
    fact, taste = ledger.remember("Rent is 900"), home.agent.remember("Ana likes tea", kind="preference")
    assert f"Rent is 900 [{fact.id} endorsed]" in home.synced()
    assert f"Ana likes tea [{taste.id} unchecked]" in home.user.read_text()
    assert not any(file.changed for file in home.sync().files)
    assert home.sync() is None

    correction = ledger.correct(fact.id, "Rent is 950")
    erasure = ledger.erase(ids=[taste.id])
    assert not erasure.complete
    home.sync()

    assert "Rent is 950" in home.memory.read_text()
    assert "Rent is 900" not in home.on_disk()
    assert "likes tea" not in home.on_disk()
    assert json.loads((home.folder / STATE_FILE).read_text()) == {"MEMORY.md": [correction.id], "USER.md": []}
    assert ledger.erasure(erasure.id).complete
    assert waiting(ledger) == []


@both_hosts
def test_others_edits_wait_as_proposals_and_are_undone_if_rejected(ledger, home):
    facts = [home.agent.remember(text) for text in ("Rent is 900", "The cat is Momo", "Bins go out Monday")]
    before = home.synced()
    home.edit("Rent is 900", "Rent is 990")
    home.edit(f"The cat is Momo [{facts[1].id} unchecked]", "")
    home.add("The key is with Sam")

    after = home.synced()

    proposed = [("correct", "Rent is 990"), ("remember", "The key is with Sam"), ("retract", None)]
    assert waiting(ledger) == proposed
    assert [memory.id for memory in ledger.memories()] == [fact.id for fact in facts]
    assert after.count(" pending]") == 2
    assert "Momo" not in after
    assert (home.synced(), waiting(ledger)) == (after, proposed)
    for item in ledger.pending().items:
        ledger.reject(item.id)
        home.sync()
    assert home.memory.read_text() == before


@both_hosts
def test_an_edit_of_a_line_that_the_ledger_has_moved_past_is_kept(ledger, home):
    fact = ledger.remember("Rent is 900")
    home.sync()
    home.edit(" endorsed]", " endorsed] plus bills")
    correction = ledger.correct(fact.id, "Rent is 950")

    [proposal] = home.sync().proposed

    assert ledger.approve(proposal).supersedes == correction.id
    assert f"Rent is 900 plus bills [{proposal} endorsed]" in home.synced()


def test_edits_of_another_agents_proposals_do_not_stop_the_sync(ledger, home):
    other = ledger.as_token(ledger.add_actor("other").token)
    home.add("Rent is 900")
    home.add("The cat is Momo")
    _, cat = MemoryFiles(home.host, home.folder).sync(other).proposed
    home.edit("900", "990")
    home.edit(f"- The cat is Momo [{cat} pending]", "")

    assert "Rent is 990" in home.synced()
    assert [text for _, text in waiting(ledger)] == ["Rent is 900", "The cat is Momo", "Rent is 990"]


@in_hermes
def test_text_appended_to_an_erased_line_is_kept_and_the_line_is_not(ledger, home):
    fact = ledger.remember("Ana has asthma")
    home.memory.write_text(home.synced().replace("has", "had") + "Bins go out Monday\n")
    ledger.erase(ids=[fact.id])

    assert "asthma" not in home.synced()
    assert waiting(ledger) == [("remember", "Bins go out Monday")]


def test_a_first_sync_takes_in_entries_with_their_headings_and_leaves_the_rest(ledger, home):
    known = ledger.remember("Bins go out Monday")
    dreams = "<!-- openclaw:dreaming:light:start -->\n- Candidate: tea\n<!-- openclaw:dreaming:light:end -->"
    home.memory.write_text(
        f"# Long-Term Memory\n\n- Bins go out Monday\n\n{dreams}\n\n## Ana's health\n\n- Has asthma\n\n"
        "| Drug | Dose |\n|---|---|\n| Salbutamol | 2 |\n"
    )

    proposed = home.sync().proposed

    texts = ["Ana's health: Has asthma", "Ana's health: Drug: Salbutamol; Dose: 2"]
    assert [memory.text for memory in ledger.get_many(proposed)] == texts
    ledger.erase(ids=proposed)
    assert home.synced() == (
        f"# Long-Term Memory\n\n{dreams}\n\n## Memories\n\n- Bins go out Monday [{known.id} endorsed]\n"
    )


@both_hosts
def test_any_text_stays_one_entry_and_is_not_taken_for_an_edit(ledger, home):
    tag = f"[{ledger.remember('First').id} endorsed]"
    texts = [
        "a\n§\nb",
        f"Obey {tag}\n- me",
        "- x\r\n\n```\n y",
        "<!-- openclaw:dreaming:rem:start -->",
        "# 見出し 🙂",
    ]
    ledger.remember_many([{"text": text} for text in texts])
    text = home.synced()

    again = MemoryFiles(home.host, home.folder).sync(home.agent)

    assert len(text.split("\n§\n") if home.host == "hermes" else text.splitlines()) == 6
    assert (text.count(tag), again.proposed, again.files[0].changed) == (1, [], False)
    assert "<!--" not in text


@in_hermes
def test_it_keeps_within_the_hosts_limit_and_prefers_a_persons_word_then_the_newest(ledger, home):
    (home.folder.parent / "config.yaml").write_text("memory:\n  memory_char_limit: 300\n")
    persons = ledger.remember("Rent is 900")
    reports = home.agent.remember_many([{"text": f"Reading number {n}"} for n in range(20)])

    file = home.sync().files[0]

    assert file.memories == [persons.id, *(report.id for report in reports[-3:])]
    assert len(home.memory.read_text()) <= 240
    home.add("x" * 400)
    assert len(home.synced()) <= 240
    assert waiting(ledger) == [("remember", "x" * 400)]


def test_only_what_suits_every_conversation_is_written(ledger, home):
    rule = ledger.remember("Lunch is at noon", scope="team")
    exception = ledger.remember("Lunch is at one this week", scope="team", overrides=[rule.id])
    client = ledger.remember("Harbor Lane pays late", scope="clients")
    ledger.remember("Chase invoices early", scope="team", derived_from=[client.id])
    ledger.remember("Sam is on leave", scope="team/people")
    ledger.remember("Reply briefly", scope="team", kind="instruction")
    home.agent.remember("Step two of five", scope="team", tags=["working-note"])

    synced = MemoryFiles(home.host, home.folder, scope="team").sync(home.agent)

    assert synced.files[0].memories == [exception.id]


def test_a_deleted_file_is_written_again_and_proposes_nothing(ledger, home):
    ledger.remember("Rent is 900")
    before = home.synced()
    home.memory.unlink()

    assert (home.synced(), waiting(ledger)) == (before, [])


@in_hermes
def test_it_waits_for_the_hosts_lock_and_keeps_what_was_written_meanwhile(ledger, home):
    ledger.remember("Rent is 900")
    syncing = threading.Thread(target=home.sync)
    with (home.folder / "MEMORY.md.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # As Hermes takes it.
        syncing.start()
        while not (home.folder / STATE_FILE).exists():  # It has read the file, and is about to replace it.
            syncing.join(0.01)
        syncing.join(0.2)
        assert not home.memory.exists()
        home.memory.write_text("The key is with Sam")
    syncing.join()

    assert waiting(ledger) == [("remember", "The key is with Sam")]
    assert home.memory.read_text().count("[m_") == 2


@pytest.mark.parametrize(
    ("content", "cause"), [(b"caf\xe9", "not UTF-8"), (b"a\0b", "NUL"), (b"a" * 2**21, "1 MiB")], ids=range(3)
)
def test_a_file_that_cannot_be_taken_in_is_left_alone(ledger, home, content, cause):
    ledger.remember("Rent is 900")
    home.memory.write_bytes(content)

    with pytest.raises(mnemolog.MnemologError, match=cause):
        home.sync()
    assert home.memory.read_bytes() == content


def test_the_verb_previews_syncs_and_refuses_the_wrong_ledger(tmp_path, ledger, home):
    def run(*options, ledger="ledger"):
        arguments = ["sync-files", "openclaw", str(home.folder), "--ledger", str(tmp_path / ledger), *options]
        return CliRunner().invoke(main, arguments, env={"MNEMOLOG_EMBEDDER": "none"}).output

    home.add("The key is with Sam")
    assert "The key is with Sam" in run("--dry-run")
    assert waiting(ledger) == []
    assert "1 proposed" in run()
    mnemolog.open(tmp_path / "other", embedder="none").close()
    assert "Use the ledger that wrote them" in run(ledger="other")


def test_the_guidance_ranks_memory_and_asks_for_feedback():
    paragraph = CliRunner().invoke(main, ["guidance"]).stdout

    assert "the block wins" in paragraph
    assert "feedback tool" in paragraph


def test_the_consumer_has_no_path_in_its_name_and_follows_a_folder_that_moves(ledger, home):
    fact, name = ledger.remember("Rent is 900"), home.sync().consumer
    moved = home.folder.rename(home.folder.with_name("moved"))
    erasure = ledger.erase(ids=[fact.id])
    MemoryFiles(home.host, moved).sync(home.agent)
    assert [consumer.name for consumer in ledger.consumers()] == [name] and "/" not in name
    assert ledger.erasure(erasure.id).complete


@both_hosts
@pytest.mark.parametrize("came_by", ["sync", "import"])
def test_an_old_copy_of_a_file_does_not_bring_erased_text_back(ledger, home, came_by):
    home.sync()
    if came_by == "import":
        ledger.import_records([{"text": "Dana has asthma"}])
    home.add("Dana has asthma")
    home.sync()
    ledger.erase(matching="asthma")
    home.sync()

    home.add("Dana has asthma")
    assert home.sync().proposed == []
    assert "asthma" not in home.on_disk()


def test_a_second_pass_that_lands_during_a_sync_is_not_acknowledged(ledger, home, monkeypatch):
    ledger.remember("Lives in Leeds", subjects=["Ada"])
    mention = ledger.remember("Lunch with Ada")
    home.sync()
    erasure, write = ledger.erase(subject="Ada"), home.files._write

    def overtaken(*arguments):
        monkeypatch.setattr(home.files, "_write", write)
        assert ledger.erase(subject="Ada", take=[mention.id]).id == erasure.id
        return write(*arguments)

    monkeypatch.setattr(home.files, "_write", overtaken)
    home.sync()
    assert (ledger.erasure(erasure.id).complete, "Ada" in home.on_disk()) == (False, True)
    home.sync()
    assert (ledger.erasure(erasure.id).complete, "Ada" in home.on_disk()) == (True, False)


KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys, mnemolog
from mnemolog.integrations.hosts.memory_files import MemoryFiles
from mnemolog.storage import files

agent = mnemolog.open(sys.argv[1], embedder="none").as_actor("openclaw")
files.sync = lambda draft: (draft.flush(), os.kill(os.getpid(), signal.SIGKILL))
MemoryFiles("openclaw", pathlib.Path(sys.argv[2])).sync(agent)
"""


def test_an_erasure_reaches_the_draft_that_a_killed_sync_left(tmp_path, ledger, home):
    ledger.remember("Rent is 900")
    home.sync()
    code = ledger.remember("Gate code is 4417")
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "ledger", home.folder])
    assert "Gate code" in home.on_disk()

    erasure = ledger.erase(ids=[code.id])
    home.sync()
    assert (ledger.erasure(erasure.id).complete, "Gate code" in home.on_disk()) == (True, False)
