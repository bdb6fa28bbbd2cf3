"""What a Markdown page says about all its entries: what they are about, when, and whether they still hold."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePosixPath
from typing import Literal

from mnemolog.integrations.importing.entries import Entry, Item
from mnemolog.integrations.importing.readers import files, markdown
from mnemolog.integrations.importing.readers.headings import meaning_of

_DATED_BY = ("timestamp", "date", "updated", "updatedAt", "updated_at", "created", "created_at")
_ENDINGS: dict[str, Literal["retracted", "expired"]] = {
    **dict.fromkeys(("superseded", "replaced", "deprecated", "obsolete", "expired"), "expired"),
    **dict.fromkeys(("retracted", "invalidated", "refuted", "contradicted", "rolled_back"), "retracted"),
}
_ABOUT_ANYTHING = ("memory", "user", "readme", "index", "untitled")
_TITLE = re.compile(r"\s*(?:# +(.+)|(.+)\n={3,})")
_WORD = re.compile(r"[^\W_]+")
_LONGEST_TOPIC = 200
_LINKS = "links that its store generates"
# The links, indexes and reports that OpenClaw's wiki and Icarus write into a page, and write again.
_GENERATED = re.compile(
    r"\s*<!--\s*(?:openclaw:wiki:(?!generated)[\w:-]+:|icarus_obsidian_links_)(start|end)\s*-->\s*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Page:
    topic: str | None
    day: date | None
    ended: Literal["retracted", "expired"] | None

    @classmethod
    def of(cls, name: str, front: Mapping[str, str | list[str]], text: str) -> "Page":
        """`text` is what follows the front matter."""
        said = {field: value.strip() for field, value in front.items() if isinstance(value, str)}
        days = (files.day_in(said.get(field)) for field in _DATED_BY)
        return cls(
            topic=_topic(PurePosixPath(name), said, text),
            day=next(filter(None, days), None) or files.day_in(PurePosixPath(name).name),
            ended=ending_of(said),
        )

    def applied_to(self, entry: Entry) -> Entry:
        fields = dict(entry.fields)
        fields["observed_at"] = fields.get("observed_at") or self.day
        if self.topic and not _words(self.topic) <= _words(fields["text"]):
            fields["text"] = f"{self.topic}: {fields['text']}"
        return replace(entry, fields=fields, ended=entry.ended or self.ended)


def ending_of(front: Mapping[str, object]) -> Literal["retracted", "expired"] | None:
    states = (str(front.get(field)).strip().lower() for field in ("verified", "status", "lifecycle"))
    return next(filter(None, map(_ENDINGS.get, states)), None)


def read(
    name: str, text: str, source: str, is_link: Callable[[markdown.Entry], bool] | None = None
) -> Iterator[Item]:
    """`is_link` picks out the entries that only list other pages."""
    front, text = files.front_matter(text)
    page, lines = Page.of(name, front, text), markdown.lines_of(text)
    omitted = [(1, "front matter")] * bool(front)
    omitted += [(line, _LINKS) for line in blank_between(_GENERATED, lines)]
    split = markdown.split_markdown("\n".join(lines))
    if is_link:
        omitted += [(part.first_line, _LINKS) for part in split.entries if is_link(part)]
        split.entries = [part for part in split.entries if not is_link(part)]
    split.omitted[:0] = omitted
    return files.entries_of(
        name, split, lambda part, place: page.applied_to(Entry(place, files.plain_fields(part, source)))
    )


def blank_between(
    marks: re.Pattern[str], lines: list[str], heading: re.Pattern[str] | None = None
) -> list[int]:
    """Empty each block from a `start` mark to an `end`, with its `heading`. Gives the first line of each."""
    blanked, start = [], None
    for at, line in enumerate(lines):
        if not (mark := marks.fullmatch(line)):
            continue
        if mark[1].lower() == "start":
            start = at - 1 if at and heading and heading.fullmatch(lines[at - 1]) else at
        elif start is not None:
            lines[start : at + 1] = [""] * (at + 1 - start)
            blanked.append(start + 1)
            start = None
    return blanked


def _topic(path: PurePosixPath, said: Mapping[str, str], text: str) -> str | None:
    """None if a title gives it, which is in each entry already."""
    if (stem := path.stem).lower() in _ABOUT_ANYTHING or not path.suffix:
        return None
    title = _TITLE.match(text[: 16 * 1024])
    if title and meaning_of((title[1] or title[2])[:_LONGEST_TOPIC], is_title=True)[0]:
        return None
    if named := said.get("title") or said.get("name"):
        return " ".join(named.split())[:_LONGEST_TOPIC]
    # A file with a date or an id was named by a program.
    if "id" in said or files.day_in(stem) or len(stem.encode(errors="replace")) < 3:
        return None
    return meaning_of(" ".join(_WORD.findall(stem)), is_title=True)[0]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
