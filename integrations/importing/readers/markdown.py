"""Splits a Markdown memory file into entries: each bullet, paragraph, table row or code block is one.

These files are appended to for months and never rendered, so they are not read as CommonMark, where a stray
fence turns the rest into code and an appended line joins the bullet above it. An entry is known by its words:
one that is cut differently is imported again, even if it was erased.
Every line is read a bounded number of times.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from mnemolog.integrations.importing.readers.headings import as_label, is_deadline, meaning_of

# Context is repeated in every entry under it, so what is longer than this is text in its own right.
_LONGEST_CONTEXT = 200
_LONGEST_TABLE_HEADER = 1000
_DEEPEST_LABEL = 6
_COMMENTED_OUT = "text that is commented out"

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(?=\S)")
# Three hyphens are more often a rule between entries.
_UNDERLINE = re.compile(r"(?:={3,}|-{4,})\s*")
_RULE = re.compile(r"[-*_=§\s]*")
# A line of HTML that only lays out what is around it.
_WRAPPER = re.compile(r"</?(?:details|div|br|hr)(?: open| ?/)?>\s*")
_MARK = r"(?:[-*+•·]|\d{1,3}[.)])(?:\s+|$)|\d{1,3}、|[•・]"
_BULLET = re.compile(rf"\s*(?:{_MARK})(?:[-*]\s+)*")
_FENCE = re.compile(r"\s*(`{3,}+|~{3,}+)([^`]*)")
_BULLETED_FENCE = re.compile(r"\s*+[-*+] (`{3,}+|~{3,}+)(\w*+)\s*")
_TABLE_RULE = re.compile(r"[-|:\s]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"`[^`]+`")
_FIELD = re.compile(r"\*\*[^*]{1,80}(?:[:：]\*\*|\*\*[:：])")
_BOLD = re.compile(r"\*\*[^*]+\*\*")
_LABEL = re.compile(r"\*\*[^*.!?。]{1,60}\*\*[:：]?")
_NUMBER = re.compile(r"\s*(\d{1,3})[.)、]")
_HINT = re.compile(r"(?:\*\*[^*]{1,80}\*\*:?\s+)?[_*][(（][^()]*[)）][_*]")


@dataclass(frozen=True)
class Entry:
    # As written, less its bullet and comments.
    body: str
    # Its lines in the file, from 1, with both ends included. Comments above it are not among them.
    first_line: int
    last_line: int
    # The headings and lead-ins that give it meaning, outermost first.
    context: tuple[str, ...] = ()
    # HTML comments just above it or at the end of its lines, without their brackets.
    comments: tuple[str, ...] = ()
    # What looks like an ISO date in the nearest heading that has one.
    day: str | None = None
    # The same, of the headings that name no deadline.
    observed: str | None = None
    # Its number in a list, or the label above it. It is not known by that, so renumbering doubles nothing.
    prefix: str = ""

    @property
    def text(self) -> str:
        """What to remember."""
        if not self.context:
            return self.prefix + self.body
        joint = "\n" if _FENCE.match(self.body) else " "
        return f"{' > '.join(self.context)}:{joint}{self.prefix}{self.body}"


@dataclass
class Split:
    entries: list[Entry] = field(default_factory=list)
    # The line of each thing that is no memory, and why.
    omitted: list[tuple[int, str]] = field(default_factory=list)


def lines_of(text: str) -> list[str]:
    """Unlike `str.splitlines`, this counts lines as an editor does."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def split_markdown(text: str, *, first_line: int = 1) -> Split:
    return _Splitter(lines_of(text), first_line).run()


def is_heading(line: str) -> bool:
    return len(line) <= _LONGEST_CONTEXT and _HEADING.match(line) is not None


@dataclass
class _Heading:
    level: int
    line: int
    label: str | None
    day: str | None
    observed: str | None
    is_empty: bool = True


class _Splitter:
    def __init__(self, lines: list[str], first_line: int) -> None:
        self._lines, self._first_line = lines, first_line
        self._code = _spans_of_code(lines)
        self._split = Split()
        self._headings: list[_Heading] = []
        # Those that wait for an entry, and the line of the last.
        self._comments: list[str] = []
        self._comment_line = 0
        self._prefix = ""
        self._last_comment_end = max((n for n, line in enumerate(lines) if "-->" in line), default=-1)

    def run(self) -> Split:
        lines, at = self._lines, 0
        while at < len(lines):
            line = lines[at]
            if _RULE.fullmatch(line):
                at += 1
            elif is_heading(line):
                at = self._heading(at, line)
            elif self._is_underlined(at):
                at = self._heading(at, f"{'#' if lines[at + 1][0] == '=' else '##'} {line}") + 1
            elif self._opens_comment(at):
                at = self._comment(at)
            elif _WRAPPER.fullmatch(line):
                at += 1
            else:
                at = self._led_block(at, ()) or self._paragraph(at)
        self._close_headings(level=0)
        return self._split

    def _heading(self, at: int, line: str) -> int:
        marks, title = line.split(maxsplit=1) if line.strip("# \t").strip() else ("#", "")
        title, _ = _without_comments(title)
        if self._headings and self._headings[-1].level < len(marks):
            self._headings[-1].is_empty = False
        is_title = marks == "#" and not (self._headings or self._split.entries)
        self._close_headings(len(marks))
        label, day = meaning_of(re.sub(r" #+$", "", title), is_title=is_title)
        self._headings.append(_Heading(len(marks), at, label, day, None if is_deadline(title) else day))
        return at + 1

    def _close_headings(self, level: int) -> None:
        orphan = (self._comment_line, _COMMENTED_OUT)
        if self._comments and orphan not in self._split.omitted[-1:]:
            self._split.omitted.append(orphan)
        self._comments.clear()
        while self._headings and self._headings[-1].level >= level:
            if (heading := self._headings.pop()).is_empty and heading.label:
                self._split.omitted.append(
                    (heading.line + self._first_line, "a heading with nothing under it")
                )

    def _is_underlined(self, at: int) -> bool:
        line, under = self._lines[at].rstrip(), self._line(at + 1)
        if len(line) > _LONGEST_CONTEXT or not _UNDERLINE.fullmatch(under) or self._starts_block(at):
            return False
        # A line with a rule as long as the page under it is an entry, and that is its end.
        return under[0] == "=" or (abs(len(under.rstrip()) - len(line)) <= 3 and not line.endswith("."))

    def _opens_comment(self, at: int) -> bool:
        return self._lines[at].lstrip().startswith("<!--") and at <= self._last_comment_end

    def _comment(self, at: int) -> int:
        end = next(n for n in range(at, self._last_comment_end + 1) if "-->" in self._lines[n])
        rest, comments = _without_comments("\n".join(self._lines[at : end + 1]))
        if not rest.strip():
            self._comments += comments
            self._comment_line = at + self._first_line
            if end > at:
                self._split.omitted.append((self._comment_line, _COMMENTED_OUT))
        else:
            self._add(at, end + 1, self._lines[at : end + 1], ())
        return end + 1

    def _led_block(self, at: int, lead: tuple[str, ...]) -> int | None:
        """Read the code block, table or list that starts here, if one does, and say where it ends."""
        if at in self._code and not _BULLET.match(self._lines[at]):
            end = self._code[at] + 1
            self._add(at, end, _dedented(self._lines[at:end]), lead, is_code=True)
            return end
        if self._starts_table(at):
            return self._table(at, lead)
        list_end = None
        while _BULLET.match(self._line(at)) and not _RULE.fullmatch(self._lines[at]):
            list_end = self._bullet(at, lead)
            at = self._next_filled(list_end)
        return list_end

    def _paragraph(self, at: int) -> int:
        end = at + 1
        while not self._interrupts(end) and not _FIELD.match(self._lines[end]):
            end += 1
        last, follower = self._lines[end - 1].strip(), self._next_filled(end)
        starts_afresh = end - 1 == at or not last[0].islower()
        if starts_afresh and _is_lead_in(last) and self._starts_block(follower):
            if end - 1 > at:
                self._add(at, end - 1, self._lines[at : end - 1], ())
            return self._led_block(follower, (as_label(last),)) or end
        is_label = end - 1 == at and _LABEL.fullmatch(last) and not self._interrupts(follower)
        if is_label and not self._is_underlined(follower) and not self._lines[follower].startswith("**"):
            self._prefix = f"{as_label(last)}: "
        else:
            self._add(at, end, self._lines[at:end], ())
        return end

    def _bullet(self, at: int, lead: tuple[str, ...]) -> int:
        """What is indented under a bullet is part of it, unless the bullet only labels a list."""
        line, depth = self._lines[at], _indent(self._lines[at])
        first = _BULLET.sub("", line, count=1) if _BULLET.match(line) else line
        end = self._code.get(at, at) + 1
        while (ahead := self._next_filled(end)) < len(self._lines):
            follower = self._lines[ahead]
            is_wrapped = ahead == end and follower[0].islower() and not self._interrupts(ahead)
            if not (is_wrapped or _indent(follower) > depth + bool(_BULLET.match(follower))):
                break
            is_list = _BULLET.match(follower) and self._starts_block(ahead)
            if end == at + 1 and is_list and _is_lead_in(first) and len(lead) < _DEEPEST_LABEL:
                return self._sublist(ahead, depth, (*lead, as_label(first)))
            end = self._code.get(ahead, ahead) + 1
        self._prefix = f"{number[1]}. " if (number := _NUMBER.match(line)) else ""
        self._add(at, end, [first, *_dedented(self._lines[at + 1 : end], keep=2)], lead)
        return end

    def _sublist(self, at: int, depth: int, lead: tuple[str, ...]) -> int:
        end = at
        while _BULLET.match(self._line(at)) and _indent(self._lines[at]) > depth + 1:
            end = self._bullet(at, lead)
            at = self._next_filled(end)
        return end

    def _starts_table(self, at: int) -> bool:
        header, rule = self._line(at), self._line(at + 1)
        is_ruled = "|" in rule and "-" in rule and _TABLE_RULE.fullmatch(rule) is not None
        return is_ruled and "|" in header and len(header) <= _LONGEST_TABLE_HEADER

    def _table(self, at: int, lead: tuple[str, ...]) -> int:
        names = [as_label(cell) for cell in _cells(self._lines[at])]
        end = at + 2
        while "|" in self._line(end) and not is_heading(self._lines[end]):
            cells = zip_longest(names, _cells(self._lines[end], len(names)), fillvalue="")
            row = "; ".join(f"{name}: {value}" if name else value for name, value in cells if value)
            self._add(end, end + 1, [row], lead)
            end += 1
        if end == at + 2:
            self._split.omitted.append((at + self._first_line, "a table with no rows"))
        return end

    def _starts_block(self, at: int) -> bool:
        line = self._line(at)
        is_bullet = _BULLET.match(line) is not None and not _RULE.fullmatch(line)
        return is_bullet or at in self._code or self._starts_table(at)

    def _interrupts(self, at: int) -> bool:
        line = self._line(at)
        return bool(
            _RULE.fullmatch(line)
            or _WRAPPER.fullmatch(line)
            or is_heading(line)
            or self._starts_block(at)
            or self._opens_comment(at)
        )

    def _line(self, at: int) -> str:
        return self._lines[at] if at < len(self._lines) else ""

    def _next_filled(self, at: int) -> int:
        while at < len(self._lines) and not self._lines[at].strip():
            at += 1
        return at

    def _add(
        self, start: int, end: int, lines: Sequence[str], lead: tuple[str, ...], *, is_code: bool = False
    ) -> None:
        comments, self._comments = self._comments, []
        prefix, self._prefix = self._prefix, ""
        body = "\n".join(lines)
        if not is_code:
            body, trailing = _without_comments("\n".join(line.rstrip() for line in lines))
            comments += trailing
        body = body.strip()
        if self._headings:
            self._headings[-1].is_empty = False
        if _is_blank_form(body):
            self._split.omitted.append((start + self._first_line, "a placeholder with nothing filled in"))
            return
        context = (*(heading.label for heading in self._headings), *lead)
        self._split.entries.append(
            Entry(
                body,
                first_line=start + self._first_line,
                last_line=end - 1 + self._first_line,
                context=tuple(filter(None, context)),
                comments=tuple(comments),
                day=next((heading.day for heading in reversed(self._headings) if heading.day), None),
                observed=next((each.observed for each in reversed(self._headings) if each.observed), None),
                prefix=prefix,
            )
        )


def _spans_of_code(lines: Sequence[str]) -> dict[int, int]:
    """The closing line of each fence that has one. A fence that names a language always opens."""
    spans: dict[int, int] = {}
    start, opener, is_in_bullet = 0, "", False
    for at, line in enumerate(lines):
        if is_in_bullet and line[:1].strip():
            opener = ""  # The bullet has ended.
        fence = _FENCE.fullmatch(line) or (None if opener else _BULLETED_FENCE.fullmatch(line))
        if not fence or (opener and not fence[1].startswith(opener)):
            continue
        if opener and not fence[2].strip():
            spans[start], opener = at, ""
        else:
            start, opener, is_in_bullet = at, fence[1], fence.re is _BULLETED_FENCE
    return spans


def _without_comments(text: str) -> tuple[str, list[str]]:
    """Only comments at the end are taken off: one in mid-sentence is being talked about."""
    pieces, comments = text.split("<!--"), []
    while len(pieces) > 1:
        comment, closed, rest = pieces[-1].partition("-->")
        if not closed or rest.strip():
            break
        comments.append(comment.strip())
        pieces.pop()
    return "<!--".join(pieces).rstrip(), comments[::-1]


def _is_lead_in(line: str) -> bool:
    line = line.strip()
    ends_open = line.rstrip("*_").endswith((":", "："))
    return len(line) <= _LONGEST_CONTEXT and (ends_open or _BOLD.fullmatch(line) is not None)


def _is_blank_form(body: str) -> bool:
    is_unseen = body.isascii() and not any(map(str.isprintable, body.strip("[]`~|:-*_ \n")))
    return is_unseen or any(form.fullmatch(body) for form in (_FIELD, _HINT))


def _cells(row: str, expected: int | None = None) -> list[str]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    if expected and len(_CELL_BORDER.findall(inner)) >= expected:  # People do not escape a bar in `a | b`.
        inner = _CODE_SPAN.sub(lambda code: _CELL_BORDER.sub(r"\\|", code[0]), inner)
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(inner)]


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _dedented(lines: Sequence[str], keep: int = 0) -> list[str]:
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    return [line[max(margin - keep, 0) :] for line in lines]
