"""Reads OpenHermit's table `memories`, as pg_dump or psql saves it: a COPY block, CSV or JSON."""

import re
from collections.abc import Iterator
from itertools import islice

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import Entry, Item, Note, Options, Reader
from mnemolog.integrations.importing.readers.rows import Row, scope_of
from mnemolog.integrations.importing.source import Source

_COPY = re.compile(r'COPY (?:\S+\.)?"?memories"? \((.*memory_key.*)\) FROM stdin;\s*')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ABOUT_A_USER = re.compile(r"user/([^/]*[^/\s])/")


def _recognises(source: Source) -> bool:
    if source.path.is_dir() or source.is_database:
        return False
    if source.starts_like_json:
        return "memory_key" in source.first
    return _is_dump(source) or source.header("memory_key") is not None


def _is_dump(source: Source) -> bool:
    start = [line for _, line in islice(source.lines(), 5)]
    return any(line.startswith("-- PostgreSQL database dump") or _COPY.fullmatch(line) for line in start)


def _read(source: Source, options: Options) -> Iterator[Item]:
    lacks_grants = False
    header = None if source.starts_like_json or _is_dump(source) else source.header("memory_key")
    if header:
        blank = dict.fromkeys(header.names)
        rows = (Row(f"line {line}", blank | cells) for line, cells in source.rows(header))
    elif source.starts_like_json:
        rows = (Row.of(f"line {line}", value) for line, value in source.values())
    else:
        rows = (row for row in _copied(source))
    for row in rows:
        lacks_grants |= "grants" not in row
        yield _entry(row)
    if lacks_grants:
        yield Note("The dump has no grants column, so nothing in it is known to be open to all.")


def _copied(source: Source) -> Iterator[Row]:
    lines = source.lines()
    copy = next(filter(None, (_COPY.fullmatch(line[:2000]) for _, line in lines)), None)
    if copy is None:
        raise Invalid(
            "it has no COPY of OpenHermit's memories: use pg_dump --table memories, without --inserts"
        )
    names = [name.strip(' "') for name in copy[1].split(",")]
    for number, line in lines:
        if line.rstrip() == "\\.":
            return
        cells = line.removesuffix("\n").split("\t")
        if len(cells) != len(names):
            raise Invalid(f"line {number}: it has {len(cells)} values for {len(names)} columns")
        yield Row(f"line {number}", dict(zip(names, map(_unescaped, cells), strict=True)))
    raise Invalid("its COPY does not end, so the dump may have been cut short")


def _unescaped(cell: str) -> str | None:
    return None if cell == "\\N" else _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), cell)


def _entry(row: Row) -> Entry:
    agent, key = row.required("agent_id").strip(), row.required("memory_key").strip()
    about, metadata = _ABOUT_A_USER.match(key), row.object("metadata")
    grants = row.rows("grants")
    tags = metadata.get("tags")
    fields = {
        "text": row.text("content") or "",
        "scope": scope_of("agents", agent),
        "key": key,
        "source": f"openhermit:{agent}/{key}",
        "subjects": about and [about[1]],
        "observed_at": row.text("updated_at") or row.text("created_at"),
        "tags": [tag for tag in tags if isinstance(tag, str) and tag.strip()]
        if isinstance(tags, list)
        else None,
        "metadata": metadata | ({"grants": [dict(grant.values) for grant in grants]} if grants else {}),
    }
    readers = _readers(grants) if "grants" in row else ["unknown"]
    return Entry(row.place, fields, id=f"{agent}\n{key}", author=agent, grants=readers)


def _readers(grants: list[Row]) -> list[str]:
    """Any one grant lets a reader in. A type that is not known here still restricts."""
    if any(grant.required("type") == "any" for grant in grants):
        return []
    return sorted({f"{grant.required('type')}:{grant.text('value') or ''}" for grant in grants})


READER = Reader("openhermit", "OpenHermit's memories", _recognises, _read)
