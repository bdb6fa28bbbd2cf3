"""Cuts a document into passages: each paragraph or numbered clause, with the headings that it stands under.

A passage's bounds depend on no other's length, and its number is left out. So an edit changes one passage,
and renumbering changes none.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mnemolog.projections.search.pieces import pieces

_LONGEST_PASSAGE, _LONGEST_HEADING, _MOST_WORDS_IN_HEADING = 2000, 200, 8
_LABEL = r"(?i:clause|section|article|part|chapter|§) ?"
_DIGITS = r"\d{1,3}(?:\.\d{1,3})*"
# "2.4 GB" and "Section 21 applies" are not numbered, but "2.4 The tenant" and "Section 21. Notice" are.
_NUMBER = re.compile(
    rf"(?P<bold>\*\*)?(?:{_LABEL}(?P<named>{_DIGITS}|[IVXL]+)(?:[.:)]| [-–—]|$)|(?P<plain>{_DIGITS})[.)]"
    r"|(?P<dotted>\d{1,3}(?:\.\d{1,3})+)(?=(?:\*\*)? +\W{0,2}(?:[A-Z](?:[a-z]| )|[A-Z]{4}|[^\x00-\x7f])))"
    r"(?P<closed>\*\*)?(?: +|$)"
)
_BARE_NUMBER = re.compile(rf"(?:{_LABEL})?(\d{{1,3}}) +(?=\S)")
_ITEM = re.compile(r"(?:[-*+•]|\(?[a-z]\)|\([ivx]+\)) ")
_SENTENCE_END = re.compile(r"[.!?;:。！？][\"'”’)*_]*$")
_NAME_AND_STOP = re.compile(r"\w+(?: \w+)?\.")
_RULE = re.compile(r"[-=_*\s]+")
_RUN_IN = re.compile(r"\*\*([^*]{1,60}?)[.:]?\*\*|([^.:\n]{1,40})[.:] ")
# Below those that a format marks.
_GUESSED_LEVEL = 10


class Block(NamedTuple):
    text: str
    place: str
    # Of a heading. The outermost is 1, and the document's title 0.
    level: int | None = None
    # Of one that is numbered: 0 for "2.", and 1 for "2.4".
    depth: int | None = None


@dataclass(frozen=True)
class Passage:
    body: str
    place: str
    title: str | None
    # Outermost first, less the title.
    headings: tuple[str, ...]
    is_numbered: bool = False

    @property
    def text(self) -> str:
        lead = " > ".join(self.headings) or self.title
        return f"{lead}: {self.body}" if lead else self.body

    @property
    def heading(self) -> str | None:
        """A clause with none above it may start with its own, as in "Rent. The tenant pays"."""
        found = _RUN_IN.match(self.body) if self.is_numbered else None
        own = found and (found[1] or found[2])
        return " > ".join(self.headings) or (own if own and len(own.split()) <= 4 else self.title)


def heading(text: str, place: str, level: int) -> Block:
    return Block(_unnumbered(" ".join(text.replace("**", "").split())), place, level)


def paragraph(text: str, place: str, depth: int | None = None) -> Block:
    """One whose format does not call it a heading, though it may look like one."""
    number = _NUMBER.match(text)
    if number:
        depth = (number["named"] or number["plain"] or number["dotted"]).count(".")
    body = _unnumbered(text)
    words = body.strip("*_")
    is_short = len(words) <= _LONGEST_HEADING and len(words.split()) <= _MOST_WORDS_IN_HEADING
    is_marked = depth is not None or words.isupper() or body == f"**{words}**"
    is_sentence = _SENTENCE_END.search(body) and not (depth is not None and _NAME_AND_STOP.fullmatch(words))
    if is_short and is_marked and "\n" not in body and not is_sentence and not _ITEM.match(body):
        return Block(words, place, _GUESSED_LEVEL + (depth or 0), depth)
    return Block(body, place, None, depth)


def blocks_of_lines(lines: Iterable[tuple[str, str]]) -> Iterator[Block]:
    """Plain lines, each with its place. Where they were wrapped makes no difference."""
    held: list[str] = []
    start = ""
    for place, given in (*lines, ("", "")):
        line = " ".join(given.split())
        is_blank = not line or _RULE.fullmatch(line)
        if held and (is_blank or _starts_block(line, held, start)):
            yield paragraph("".join(held), start)
            held = []
        if not is_blank:
            start = start if held else place
            held.append(line if not held else f"\n{line}" if _ITEM.match(line) else f" {line}")


def _starts_block(line: str, held: Sequence[str], place: str) -> bool:
    is_first_short = len(held) == 1 and len(held[0].split()) <= _MOST_WORDS_IN_HEADING
    if _NUMBER.match(line):  # Unless it is the end of a wrapped sentence, like "clause\n7. The".
        return bool(_SENTENCE_END.search(held[-1])) or is_first_short
    follows_heading = is_first_short and paragraph(held[0], place).level is not None
    is_heading = line.isupper() and paragraph(line, place).level is not None
    return (follows_heading and line[0].isupper()) or (is_heading and bool(_SENTENCE_END.search(held[-1])))


def _unnumbered(text: str) -> str:
    if not (number := _NUMBER.match(text)):
        return text
    return ("**" if number["bold"] and not number["closed"] else "") + text[number.end() :]


def passages(given: Iterable[Block]) -> Iterator[Passage]:
    for passage in _joined(_with_title(_without_bare_numbers(list(given)))):
        for start, end in pieces(passage.body, _LONGEST_PASSAGE):
            yield replace(passage, body=passage.body[start:end])


def _without_bare_numbers(blocks: list[Block]) -> list[Block]:
    """ "1 Rent" is numbered only beside "2 Notice", since "30 Day Notice" is not."""
    found = {at: _BARE_NUMBER.match(block.text) for at, block in enumerate(blocks) if block.level is not None}
    numbers = {int(number[1]) for number in found.values() if number}
    for at, number in found.items():
        if number and not numbers.isdisjoint((int(number[1]) - 1, int(number[1]) + 1)):
            blocks[at] = blocks[at]._replace(text=blocks[at].text[number.end() :])
    return blocks


def _with_title(blocks: list[Block]) -> list[Block]:
    """The first block is the title if it is a heading above all others, or a short line before any."""
    if len(blocks) < 2 or blocks[0].depth is not None:
        return blocks
    first, levels = blocks[0], [block.level for block in blocks[1:] if block.level is not None]
    if first.level is None or first.level >= _GUESSED_LEVEL:
        is_short = len(first.text.split()) <= _MOST_WORDS_IN_HEADING and len(first.text) <= _LONGEST_HEADING
        is_title = is_short and not _SENTENCE_END.search(first.text)
    else:
        is_title = all(level > first.level for level in levels)
    return [first._replace(level=0), *blocks[1:]] if is_title else blocks


def _is_under(block: Block, heading: Block) -> bool:
    if block.depth is not None and heading.depth is not None:
        return block.depth > heading.depth
    return block.level is None or block.level > (heading.level or 0)


def _joined(blocks: Sequence[Block]) -> Iterator[Passage]:
    """A list stays with the paragraph that leads into it."""
    above: list[Block] = []
    at = 0
    while at < len(blocks):
        block, at = blocks[at], at + 1
        above = [each for each in above if _is_under(block, each)]
        # With nothing under it, what looks like a heading is a short clause.
        has_content = block.level is not None and at < len(blocks) and _is_under(blocks[at], block)
        if has_content and len(block.text) <= _LONGEST_HEADING:
            above.append(block)
            continue
        parts = [block.text]
        while at < len(blocks) and blocks[at].level is None and _ITEM.match(blocks[at].text):
            parts.append(blocks[at].text)
            at += 1
        title = next((each.text for each in above if each.level == 0), None)
        headings = tuple(each.text.removesuffix(".") for each in above if each.level and each.text)
        yield Passage("\n".join(parts), block.place, title, headings, block.depth is not None)
