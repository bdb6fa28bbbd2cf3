"""Folders of Markdown pages keep the meaning that is outside an entry's own line."""

import pytest

from mnemolog import Invalid


def day(memory):
    return memory.observed_at and memory.observed_at.date().isoformat()


def test_a_page_gives_its_entries_their_topic_day_and_status(take, held):
    report = take("notes")
    assert {text: day(memory) for text, memory in held().items() if memory.source != "untidy.md"} == {
        "Slip winch: It pulls nine tonnes.": "2026-04-05",
        "ravi okoro: Drives a red pickup": None,
        "ravi okoro: Routine: Walks at six.": None,
        "ravi okoro: 1. Ring the yard": None,
        "ravi okoro: 2. Pay the fee": None,
        "ravi okoro: Permit expires (2031-09-30): Send two photos": None,
        "ravi okoro: Done: Send two photos": None,
    }
    assert {text: day(m) for text, m in held("expired").items()} == {"Order rope from Hale.": "2026-01-19"}
    assert "links that its store generates" in [skipped.reason for skipped in report.skipped]


def test_renumbering_a_list_adds_nothing(take, samples):
    take("notes")
    page = samples / "notes/people/ravi-okoro.md"
    page.write_text(page.read_text().replace("2. Pay", "3. Pay"))
    report = take("notes")
    assert (report.added, report.corrected) == (0, 1)


@pytest.mark.parametrize("damage", [b"\0", b"caf\xe9"])
def test_a_bad_page_stops_no_other_and_what_it_held_has_not_gone(take, samples, held, damage):
    take("notes")
    (samples / "notes/winch.md").write_bytes(damage)
    (samples / "notes/zz.md").write_text("- New")
    report = take("notes", expire_gone=True)
    assert (report.added, report.ended) == (1, 0) and "Slip winch: It pulls nine tonnes." in held()
    assert [each.places for each in report.skipped if "--encoding" in each.reason] == [["winch.md"]]
    with pytest.raises(Invalid, match="line 1"):
        take("notes/winch.md")


def test_openclaws_folder_of_notes_is_read_as_in_its_workspace(take):
    alone, whole = take("openclaw/memory"), take("openclaw")
    assert (alone.format, alone.added) == ("openclaw", 6)
    assert (whole.unchanged, whole.corrected) == (6, 0)


def test_a_channels_envelope_is_no_part_of_a_turn(take, samples, held):
    envelopes = "".join(
        f'{what} (untrusted metadata):\n```json\n{{"id": 1}}\n```\n\n' for what in ("Chat", "Sender")
    )
    (samples / "openclaw/memory/2026-04-01-0900.md").write_text(
        f"# Session: x\n\nuser: {envelopes}Is it low tide?"
    )
    take("openclaw", transcripts=True)
    assert "Is it low tide?" in held()


def test_claude_codes_pages_are_read_and_its_index_is_not(take, held):
    take("claude-code")
    assert list(held()) == ["Staging is on port 8400", "Releases: Ship on Tuesdays, after the standup."]
