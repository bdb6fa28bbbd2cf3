"""The text of a synced memory file: one tagged line for each memory, and whatever else was written there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import unescape
from typing import Literal, get_args

from mnemolog.integrations.hosts.turns import storable
from mnemolog.integrations.importing.readers.files import LEDGER_TAG
from mnemolog.integrations.importing.readers.hermes_entries import split_hermes
from mnemolog.integrations.importing.readers.markdown import Entry, lines_of
from mnemolog.integrations.importing.readers.openclaw_entries import observation, split_openclaw
from mnemolog.ledger.context.frames import contained
from mnemolog.ledger.inputs import MAX_LIST_LENGTH
from mnemolog.ledger.memories.results import Memory

HostName = Literal["hermes", "openclaw"]

_BULLET = re.compile(r"^\s*[-*+] ")
_LABEL_MARKS = re.compile(r"^[\s#*+-]*(?:\d{1,2}[.)、]\s+)?|\*\*")
_LINE_BREAK = " ↵ "
_HERMES_BORDER = "\n§\n"
# Keeps the list from reading as part of the preamble's last section.
_HEADING = "## Memories"
# In characters. Neither host loads more of a file.
_MOST_READ, _LONGEST_ENTRY = 20_000, 1000


@dataclass
class Contents:
    # Each memory's id and its line as it stands now, which someone may have changed.
    tagged: list[tuple[str, str]] = field(default_factory=list)
    # What someone else added.
    untagged: list[Entry] = field(default_factory=list)
    # All that is no entry, such as a title or the host's own blocks. It stays.
    preamble: str = ""


def ids_in(text: str) -> list[str]:
    return list(dict.fromkeys(LEDGER_TAG.findall(text)))


def entries_in(texts: Iterable[str]) -> list[str]:
    """What files in a prompt state: each entry's id or else its text, by either host's grammar."""
    found = []
    for text in (text[:_MOST_READ] for text in texts):
        found += ids_in(text)
        found += [entry.text for host in get_args(HostName) for entry in parse(host, text).untagged]
    usable = (storable(each) for each in found if each.strip() and len(each) <= _LONGEST_ENTRY)
    return list(dict.fromkeys(usable))[:MAX_LIST_LENGTH]


def parse(host: HostName, text: str) -> Contents:
    """Tagged lines are found without the host's grammar, so no edit around one hides it from an erasure."""
    contents, lines = Contents(), lines_of(text)
    for at, line in enumerate(lines):
        if LEDGER_TAG.search(line):
            *pieces, rest = LEDGER_TAG.split(line if host == "hermes" else _BULLET.sub("", line))
            # Words after a tag are an edit. With no gap, they were appended to a file with no final newline.
            if rest[:1].isspace():
                pieces[-2], rest = pieces[-2].rstrip() + rest, ""
            contents.tagged += zip(pieces[1::2], map(str.strip, pieces[::2]), strict=True)
            lines[at] = rest

    split = (split_hermes if host == "hermes" else split_openclaw)("\n".join(lines))
    contents.untagged = [entry for entry in split.entries if not _is_superseded(entry)]
    rest = "\n".join(_without(contents.untagged, lines)).strip()
    if host == "openclaw":
        contents.preamble = re.sub(r"\n{3,}", "\n\n", rest)
    elif split.omitted or "<!--" in rest:  # Hermes has no place for what is not an entry.
        contents.untagged.append(Entry(rest, 1, len(lines)))
    return contents


def render(host: HostName, preamble: str, memories: Sequence[Memory]) -> str:
    lines = [_line(memory) for memory in memories]
    if host == "hermes":
        return _HERMES_BORDER.join(lines)
    parts = (preamble, preamble and _HEADING, "\n".join(f"- {line}" for line in lines))
    return "\n".join(f"{part}\n" for part in parts if part)


def length(text: str) -> int:
    """As JavaScript counts, which is never less than Python does."""
    return len(text.encode("utf-16-le")) // 2


def room_for(memory: Memory) -> int:
    """Its line, with a border or else a bullet and a newline."""
    return length(_line(memory)) + len(_HERMES_BORDER)


def is_unchanged(line: str, memory: Memory) -> bool:
    """A file that an earlier release wrote has fewer tags escaped."""
    return unescape(line).split() == unescape(_on_one_line(memory)).split()


def text_of(line: str) -> str:
    return line.replace(_LINE_BREAK, "\n")


def _line(memory: Memory) -> str:
    certainty = memory.standing.certainty
    label = certainty if certainty in ("endorsed", "checked") else "unchecked"
    return f"{_on_one_line(memory)} [{memory.id} {'pending' if memory.status == 'pending' else label}]"


def _on_one_line(memory: Memory) -> str:
    """Text cannot start another entry, pass for a tag, or open one of OpenClaw's comments."""
    lines = contained("text", (memory.text or "").strip()).split("\n    | ")
    text = _LINE_BREAK.join(lines).replace("<!--", "&lt;!--")
    return LEDGER_TAG.sub(lambda tag: f"&#91;{tag[0][1:]}", text)


def _is_superseded(entry: Entry) -> bool:
    """USER.md keeps its own history, which must not be proposed as current."""
    return observation(entry)[1]


def _without(entries: Sequence[Entry], lines: Sequence[str]) -> Iterator[str]:
    """Headings and table headers go too: their words are now in the entries, where an erasure finds them."""
    taken = {at for entry in entries for at in range(entry.first_line - 1, entry.last_line)}
    for at in (entry.first_line - 1 for entry in entries):
        if at > 1 and "|" in lines[at - 1] and not lines[at - 1].strip("|:- \t"):
            taken |= {at - 1, at - 2}
    labels = {
        label for entry in entries for label in (*entry.context, entry.prefix.removesuffix(": ")) if label
    }
    dates = {f"<!-- {c} -->" for entry in entries for c in entry.comments if c.startswith("observed:")}
    for at, line in enumerate(lines):
        is_label = _LABEL_MARKS.sub("", line).rstrip(":：# ") in labels
        if not (at in taken or is_label or line.strip() in dates or line.strip() in ("§", "-", _HEADING)):
            yield line
