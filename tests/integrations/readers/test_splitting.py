import random
import re
from itertools import pairwise

import pytest

from mnemolog.integrations.importing.readers.hermes_entries import split_hermes
from mnemolog.integrations.importing.readers.markdown import split_markdown
from mnemolog.integrations.importing.readers.openclaw_entries import observation, split_openclaw


def texts(split):
    return [entry.text for entry in split.entries]


MARKDOWN = {
    "headings give meaning": (
        "# MEMORY.md - Long-Term Memory\n## 1. People\n### Dana\n- Prefers email\n"
        "## Boats\nTwo are out\nfor repair.",
        ["People > Dana: Prefers email", "Boats: Two are out\nfor repair."],
    ),
    "a title that names something": ("Harbor Lane\n===\n* Pays late", ["Harbor Lane: Pays late"]),
    "a heading underlined with hyphens": (
        "Skua\n----\nIn dock\n\nSold\n---\nPaid\n--------------------",
        ["Skua: In dock", "Skua: Sold", "Skua: Paid"],
    ),
    "numbers, weekdays and topics are meaning": (
        "## 2025\n- 4M\n## 14:30\n- Outage\n## Monday\n- Gym\n## Long term\n- Sell\n## Model\n- Small",
        ["2025: 4M", "14:30: Outage", "Monday: Gym", "Long term: Sell", "Model: Small"],
    ),
    "filing is not": ("# Daily log\n## Monday, 2026-03-02\n### Misc notes\n- Rain", ["Rain"]),
    "doubled bullets": (
        "- - Tide is at six\n- - -5 degrees\n- + 44 20 7946",
        ["Tide is at six", "-5 degrees", "+ 44 20 7946"],
    ),
    "a fence in a bullet ends with it": (
        "- ```sh\n  ls\n  ```\n- Next\n\n```\n# as root\n```\n- ```\n- Last",
        ["```sh\n  ls\n  ```", "Next", "```\n# as root\n```", "Last"],
    ),
    "a bar in a cell's code": ("| Run | Why |\n|-|-|\n| `ps | wc` | load |", ["Run: `ps | wc`; Why: load"]),
    "other bullets": ("1. One\n2) Two\n• Three\n+ Four", ["1. One", "2. Two", "Three", "Four"]),
    "details stay with their bullet": (
        "- The pump leaks\n  - only when cold\n\n  Seen twice.\n- It is old",
        ["The pump leaks\n  - only when cold\n\n  Seen twice.", "It is old"],
    ),
    "a label heads its list": (
        "- **Dana**\n\t- Allergies:\n\t\t- nuts\n\t- Sails\n- Bo rows",
        ["Dana > Allergies: nuts", "Dana: Sails", "Bo rows"],
    ),
    "a lead-in heads its list": (
        "We agreed on this.\n**Never do:**\n\n- Tow at night\n- Refuel afloat\n\nThat is all.",
        ["We agreed on this.", "Never do: Tow at night", "Never do: Refuel afloat", "That is all."],
    ),
    "a wrapped bullet, and a line appended after one": (
        "- Call the yard\nbefore noon\n2026-03-02: Moved the mooring",
        ["Call the yard\nbefore noon", "2026-03-02: Moved the mooring"],
    ),
    "a bold label heads its paragraph": ("**Dana**\n\nSails.\n\nBo rows.", ["Dana: Sails.", "Bo rows."]),
    "fields": ("**Port**: Oban\n**Berth:** 14", ["**Port**: Oban", "**Berth:** 14"]),
    "code is kept whole": (
        "Restart with:\n```sh\n# as root\n\n- x <!-- y -->\n```\nDone",
        ["Restart with:\n```sh\n# as root\n\n- x <!-- y -->\n```", "Done"],
    ),
    "an unmatched fence swallows nothing": (
        "```\n\n- One\n- Two ``` inline\n\n```sh\nls\n```",
        ["One", "Two ``` inline", "```sh\nls\n```"],
    ),
    "tables": (
        "## Fleet\n| Boat | **Note** |\n|:--|--:|\n| Tern | a \\| b |\n| Skua | | extra |",
        ["Fleet: Boat: Tern; Note: a | b", "Fleet: Boat: Skua; extra"],
    ),
    "checkboxes": ("- [x] Paint\n- [ ] Varnish", ["[x] Paint", "[ ] Varnish"]),
    "CJK": (
        "# 长期记忆\n## 偏好\n注意事项：\n1、周五不出海\n・朝は電話しない",
        ["偏好 > 注意事项: 1. 周五不出海", "偏好 > 注意事项: 朝は電話しない"],
    ),
    "an unclosed comment is text": ("<!-- oops\n- Kept", ["<!-- oops", "Kept"]),
}


@pytest.mark.parametrize(("text", "expected"), MARKDOWN.values(), ids=MARKDOWN)
def test_markdown_splits_alike_with_any_line_end(text, expected):
    for end in ("\n", "\r\n", "\r"):
        assert texts(split_markdown("\ufeff" + text.replace("\n", end))) == expected


def test_an_entry_knows_its_lines_comments_and_day():
    [entry] = split_markdown("## 2026-03-02\n<!-- a -->\n\n- One\n  two <!-- b --> <!-- c -->\n").entries
    assert (entry.text, entry.first_line, entry.last_line) == ("One\n  two", 4, 5)
    assert (entry.comments, entry.day) == (("a", "b", "c"), "2026-03-02")


def test_what_is_no_memory_is_accounted_for():
    split = split_markdown("## Pets\n## Me\n- **Name:**\n- **Pronouns:** _(optional)_\n<!--\n- Old\n-->")
    assert split.entries == []
    assert split.omitted == [
        (1, "a heading with nothing under it"),
        (3, "a placeholder with nothing filled in"),
        (4, "a placeholder with nothing filled in"),
        (5, "text that is commented out"),
    ]


def test_a_comment_with_no_entry_under_it_is_accounted_for():
    split = split_markdown("- One\n\n<!-- Lee is Leland -->\n## Fees\n- Two")
    assert split.omitted == [(3, "text that is commented out")]


def test_a_long_comment_that_starts_like_a_mark_is_no_mark():
    [entry] = split_openclaw(f"<!-- observed:{' ' * 200_000}x -->\n- One").entries
    assert observation(entry) == (None, False)  # A pattern that backtracks takes an hour to say so.


def test_a_hermes_entry_is_kept_whole():
    split = split_hermes("See § 4\r\n§\r\nSteps:\r\n- one\r\n\r\n- two\r\n § \r\n§\r\n")
    assert [(e.text, e.first_line, e.last_line) for e in split.entries] == [
        ("See § 4", 1, 1),
        ("Steps:\n- one\n\n- two", 3, 6),
    ]


def test_a_hermes_file_written_as_markdown_splits_alike_once_hermes_appends_to_it():
    written = "# Memory\n## Yard\n- Opens at 8\n- Shuts at 5"
    assert texts(split_hermes(written)) == ["Yard: Opens at 8", "Yard: Shuts at 5"]
    assert texts(split_hermes(f"{written}\n§\nAdded")) == [*texts(split_hermes(written)), "Added"]


STARTS = ",,- ,  - ,\t* ,- - ,1. ,# ,### ,```,~~~,| ,> ,  ,**,-".split(",")  # noqa: SIM905
ENDS = ",,,:,**, |, ```,\n,\n|-|-|,\n```,\n§,\n===,\n---,\n  -,\u2028".split(",")  # noqa: SIM905


@pytest.mark.parametrize("split", [split_markdown, split_hermes])
def test_every_word_is_kept_or_its_line_is_accounted_for(split):
    for seed in range(400):
        pick = random.Random(seed).choice
        text = "\n".join(f"{pick(STARTS)}word{n}x{pick(ENDS)}" for n in range(12))
        found = split(text)
        kept, omitted = " ".join(texts(found)), {line for line, _ in found.omitted}
        for number, line in enumerate(text.split("\n"), start=1):
            for word in re.findall(r"word\d+x", line):
                # A heading or a lead-in goes with what is under it.
                assert word in kept or any(at >= number for at in omitted), f"seed {seed}: {word}"
        spans = [(entry.first_line, entry.last_line) for entry in found.entries]
        assert all(one[1] < other[0] for one, other in pairwise(spans)), f"seed {seed}"


@pytest.mark.parametrize("heading", ["Thursday, October 8th, 2026", "8 Oct 2026", "2026年10月8日"])
def test_a_spelled_date_dates_its_entries_and_html_wrappers_are_none(heading):
    [entry] = split_markdown(f"## {heading}\n<details>\nOne\n</details>").entries
    assert (entry.text, entry.day) == ("One", "2026-10-08")
