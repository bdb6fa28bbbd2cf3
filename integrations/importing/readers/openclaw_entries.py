"""Splits one of OpenClaw's Markdown files, and reads the marks that OpenClaw leaves on an entry."""

import re
from dataclasses import dataclass, replace

from mnemolog.integrations.importing.readers.files import front_matter
from mnemolog.integrations.importing.readers.markdown import Entry, Split, lines_of, split_markdown
from mnemolog.integrations.importing.readers.pages import blank_between

_DREAMING = re.compile(r"\s*<!--\s*openclaw:dreaming:\w+:(start|end)\s*-->\s*")
_DREAMING_HEADING = re.compile(r"#+ (?:Light|REM|Deep) Sleep\s*")
_LINES = r"(?P<path>\S+?)(?::|#L)(?P<first>\d{1,9})(?:[-:]L?(?P<last>\d{1,9}))?"
_SUFFIXES = (
    re.compile(rf"\[score=[^\[\]]*?\ssource={_LINES}\]\Z"),
    re.compile(rf"Source:\s(?=\S+#L){_LINES}\Z"),
)
_LONGEST_SUFFIX = 400
_MARKER = re.compile(rf"openclaw-memory-promotion:(?:memory:)?{_LINES}")
_PROMOTED = "openclaw-memory-promotion:"
_USER_MARK = re.compile(r"observed:\s*+(?P<day>[^\s|]*+)\s*+\|\s*status:\s*(?P<status>\w+)")
# How each paragraph of the USER.md that OpenClaw hands out begins.
_TEMPLATE = (
    "Learn about the person you're helping",
    "The more you know, the better you can help",
    "Store stable user preferences and profile facts",
    "```md\n<!-- observed: YYYY-MM-DD",
    "Begin each directive with an imperative",
    "Record the observation date and either",
    "When a preference changes, mark the old entry",
    "Keep stable communication style, relationships",
    "Save this file at the workspace root",
    "Replace the example below with a real directive",
    "[Agent workspace](",
)


@dataclass(frozen=True)
class Promotion:
    """Where a line of MEMORY.md was copied from. Notes are edited, so the lines are only a hint."""

    path: str
    first_line: int
    last_line: int


def split_openclaw(text: str) -> Split:
    """A promotion's score and source are taken off its text, and `promotion` then gives the source."""
    front, text = front_matter("\n".join(lines_of(text)))
    lines = text.split("\n")
    starts = blank_between(_DREAMING, lines, _DREAMING_HEADING)
    dreams = [(line, "dreaming output, which restates the notes") for line in starts]
    whole = split_markdown("\n".join(lines))
    split = Split(omitted=[(1, "front matter")] * bool(front) + dreams + whole.omitted)
    for entry in whole.entries:
        if entry.body == "Prefer ..." or entry.body.lstrip("_*").startswith(_TEMPLATE):
            split.omitted.append((entry.first_line, "text of OpenClaw's template"))
        else:
            split.entries.append(_without_suffix(entry))
    return split


def promotion(entry: Entry) -> Promotion | None:
    for comment in reversed(entry.comments):
        if found := _MARKER.fullmatch(comment):
            return Promotion(found["path"], int(found["first"]), int(found["last"] or found["first"]))
    return None


def observation(entry: Entry) -> tuple[str | None, bool]:
    """The day on which a line of USER.md was observed, and whether it has been superseded."""
    mark = next(filter(None, map(_USER_MARK.match, reversed(entry.comments))), None)
    return (mark["day"], mark["status"].lower() == "superseded") if mark else (None, False)


def remarks(entry: Entry) -> tuple[str, ...]:
    """Its comments, less the marks that are read here."""
    return tuple(c for c in entry.comments if not (c.startswith("openclaw-memory-") or _USER_MARK.match(c)))


def _without_suffix(entry: Entry) -> Entry:
    for suffix in _SUFFIXES:
        if found := suffix.search(entry.body, max(len(entry.body) - _LONGEST_SUFFIX, 0)):
            # The marker above it has the lines that the note once had, and the suffix has newer ones.
            marker = f"{_PROMOTED}{found['path']}:{found['first']}:{found['last'] or found['first']}"
            return replace(
                entry, body=entry.body[: found.start()].rstrip(), comments=(*entry.comments, marker)
            )
    return entry
