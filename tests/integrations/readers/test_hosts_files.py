import hashlib
import sqlite3
from contextlib import closing

import pytest

FEE = "Harbour office: The winter mooring fee is £340 a month"


def skips(report):
    return {skipped.reason: skipped.count for skipped in report.skipped}


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_a_hermes_home_gives_reports_and_a_skill_that_waits(take, held):
    report = take("hermes")
    assert {text: (memory.source, memory.subjects) for text, memory in held().items()} == {
        "The harbour’s rules are in § 4 of the lease": ("hermes:MEMORY.md", []),
        "To restart the pump:\n- shut valve 2\n- hold the green button": ("hermes:MEMORY.md", []),
        "Zoë prefers calls before nine": ("hermes:USER.md", ["user"]),
    }
    [skill] = held("pending").values()
    assert (skill.kind, skill.tags) == ("skill", ["harbour"])
    assert skill.text.startswith("tide-table: Work out when") and skill.text.endswith("each side.")
    assert skips(report) == {"conversations: --transcripts imports them": 1}
    assert take("hermes/memories/MEMORY.md").unchanged == 2


def test_a_skill_that_came_with_hermes_is_taken_only_once_it_is_changed(take, samples):
    skill = samples / "hermes/skills/harbour/tide-table/SKILL.md"
    digest = hashlib.md5(b"SKILL.md" + skill.read_bytes()).hexdigest()
    (samples / "hermes/skills/.bundled_manifest").write_text(f"tide-table:{digest}\n")
    assert skips(take("hermes"))["a skill that came with Hermes, unchanged"] == 1
    edit(skill, "two hours", "one hour")
    assert take("hermes").pending == 1


def test_transcripts_are_read_from_a_live_database_that_is_left_as_it_was(take, samples, ledger):
    home = samples / "hermes"
    with closing(sqlite3.connect(home / "state.db")) as live:
        live.execute("PRAGMA journal_mode = WAL")
        live.execute(
            "INSERT INTO messages (session_id, role, content, timestamp) VALUES ('s1', 'user', 'Bye', 2e9)"
        )
        live.commit()
        before = {path: path.read_bytes() for path in home.glob("state.db*")}
        report = take("hermes", transcripts=True)
        assert {path: path.read_bytes() for path in home.glob("state.db*")} == before
    turns = list(ledger.memories(scope="transcripts"))
    assert [turn.text for turn in turns] == [
        "When does the café open?",
        "At eight.",
        "Is this the sign?",
        "Bye",
    ]
    first = turns[0]
    assert (first.kind, first.session, first.subjects) == ("source", "s1", ["telegram:zoë"])
    assert (first.metadata["author"], first.observed_at.isoformat()) == ("user", "2026-03-02T09:30:00+00:00")
    assert report.added + sum(skips(report).values()) == 4 + 9


def test_an_openclaw_workspace(take, held):
    report = take("openclaw")
    dated = {text: memory.observed_at and f"{memory.observed_at:%m-%d}" for text, memory in held().items()}
    assert dated == {
        "People > Zoë: Runs the café at the pier": None,
        "People > Zoë: Prefers calls before nine": None,
        "People > Zoë > Allergies: walnuts": None,
        "Fleet: Boat: Tern; Berth: 14": None,
        "Fleet: [ ] Renew the Tern's insurance": None,
        "The yard’s crane lifts 12 tonnes": "02-20",
        "**Name:** Ines": None,
        "Prefer invoices by email.": "02-11",
        FEE: "03-02",
        "Harbour office: The fuel dock shuts at four on Sundays": "03-02",
        "Pump > Restart the bilge pump with:\n```sh\npumpctl restart --bay 2\n```": "03-02",
        "Harbour office: The winter mooring fee is £365 a month": "03-09",
        "Skua: Her survey is booked with Marek": "03-09",
        "Skua: Her sails are at the loft in Oban": "03-09",
        "Skua: Her survey is booked with Marek; Her sails are at the loft in Oban": "03-09",
    }
    assert list(held("expired")) == ["Prefer invoices on paper."]
    assert skips(report) == {
        "dreaming output, which restates the notes": 3,
        "text of OpenClaw's template": 2,
        "conversations: --transcripts imports them": 1,
        "a heading with nothing under it": 1,
        "a placeholder with nothing filled in": 1,
        "persona and instructions, which stay with the host": 1,
    }
    assert take("openclaw", transcripts=True).added == 2
    assert held()["Noted.\nI will ask for it each week."].session == "5f1c2d"


def promoted(ledger):
    found = [memory for memory in ledger.memories() if "promoted" in memory.tags]
    return {m.text: [ledger.get(id).text for id in m.derived_from] for m in found}, found


@pytest.mark.parametrize("added", ["", "- The summer mooring fee is paid by the month\n"])
def test_a_promotion_rests_on_its_notes_even_once_their_lines_have_moved(take, samples, ledger, added):
    for note in (samples / "openclaw/memory").glob("2026-03-0?.md"):
        edit(note, "## Harbour office\n", f"## Harbour office\n{added}")
    take("openclaw")
    links, memories = promoted(ledger)
    assert list(links.values()) == [
        [FEE],
        ["Skua: Her survey is booked with Marek", "Skua: Her sails are at the loft in Oban"],
    ]
    assert [memory.standing.sources for memory in memories] == [1, 1]


def test_other_forms_of_promotion(take, samples, ledger):
    (samples / "openclaw/MEMORY.md").write_text(
        "<!-- openclaw-memory-promotion:memory:memory/2026-03-02.md:5:5 -->\n"
        "<!-- openclaw-memory-promotion:memory:memory/2026-03-09.md:7:7 -->\n"
        "- - Marek does the survey\n"
        "- The fuel dock shuts... Source: memory/2026-03-02.md#L40-L41\n"
        "- Gone [score=0.8 recalls=0 avg=0.6 source=memory/2025-01-01.md:1-2]\n"
        "- From a ledger [m_0123456789abcdef unchecked]\n"
    )
    report = take("openclaw")
    links, memories = promoted(ledger)
    assert links == {
        "Marek does the survey": ["Skua: Her survey is booked with Marek"],
        "The fuel dock shuts...": ["Harbour office: The fuel dock shuts at four on Sundays"],
        "Gone": [],
    }
    assert memories[-1].source == "openclaw:memory/2025-01-01.md"
    assert any("whose note was not found" in note for note in report.notes)
    assert skips(report)["written there from a ledger"] == 1


def test_an_erased_note_does_not_return_under_another_heading_or_as_a_promotion(take, samples, ledger, held):
    take("openclaw")
    ledger.erase(ids=[held()["Skua: Her survey is booked with Marek"].id])
    edit(samples / "openclaw/memory/2026-03-09.md", "## Skua\n", "## The Skua\n- She is blue\n")
    with (samples / "openclaw/MEMORY.md").open("a") as file:
        file.write("- Survey booked with Marek Source: memory/2026-03-09.md#L8-L8\n")
    report = take("openclaw")
    assert (report.added, report.corrected, report.erased) == (1, 1, 3)
    assert not [text for text in held() if "Marek" in text]


def test_a_preference_that_is_superseded_later_ends(take, samples, held):
    take("openclaw")
    edit(samples / "openclaw/USER.md", "02-11 | status: active", "02-11 | status: superseded")
    assert (take("openclaw").ended, "Prefer invoices by email." in held()) == (1, False)


def test_the_check_of_a_workspace_finds_the_fee_that_changed_and_no_more(take, ledger):
    take("openclaw")
    [section] = [section for section in ledger.check().sections if section.count]
    [item] = section.items
    assert [(each.text[-12:], each.source) for each in item.excerpts] == [
        ("£365 a month", "openclaw:memory/2026-03-09.md"),
        ("£340 a month", "openclaw:memory/2026-03-02.md"),
    ]


def test_any_folder_of_markdown(take, samples, held):
    (notes := samples / "pages/boats").mkdir(parents=True)
    (notes / "tern.md").write_text("---\ntitle: x\n---\n# Tern\n- Blue\n- Blue\n# Skua\n- Blue\n")
    (notes / "tern.png").write_bytes(b"\x89PNG")
    (notes / "loop").symlink_to(notes.parent)
    report = take("pages")
    assert list(held()) == ["Tern: Blue", "Skua: Blue"]
    assert skips(report) == {
        "front matter": 1,
        "a repeat of an earlier entry in its file": 1,
        "not Markdown": 1,
    }
