"""Keeps erased text out when it comes again under another origin, as from an edited or moved file.

An import leaves a mark for each text: a keyed digest of it, with its scope and subjects. The name of a text
or a subject lasts as long as any version holds it, so a mark that has outlived one is of an erased memory.
"""

import os
from collections.abc import Iterable, Sequence
from itertools import chain

from sqlalchemy import ColumnElement, Connection

from mnemolog.drafts import name
from mnemolog.events import vault
from mnemolog.events.spaces import Space
from mnemolog.events.sql import RowWriter
from mnemolog.events.vault import Name
from mnemolog.inputs import Record
from mnemolog.processors.state import load_head
from mnemolog.snapshot import Snapshot

_NAMES = RowWriter(vault.names)


class Marks:
    def __init__(self, snapshot: Snapshot, records: Sequence[Record]) -> None:
        marks = [_mark_of(record) for record in records]
        self._marked = snapshot.tokens(marks).keys()
        names = {
            mark: [
                name("text", _scoped_text(record)),
                *(name("subject", each) for each in record.subjects or ()),
            ]
            for mark, record in zip(marks, records, strict=True)
            if mark in self._marked
        }
        held = snapshot.tokens(chain.from_iterable(names.values()))
        self._erased = {mark for mark, its in names.items() if not all(each in held for each in its)}

    def was_erased(self, record: Record) -> bool:
        return bool(self._erased) and _mark_of(record) in self._erased

    def missing(self, records: Iterable[Record]) -> set[Name]:
        return set(map(_mark_of, records)).difference(self._marked)


def leave_marks(connection: Connection, space: Space, marks: Iterable[Name]) -> None:
    """No event uses a mark's token, so it serves to say when the mark was left."""
    lead = _token_lead(load_head(connection, space.number).position) + os.urandom(4).hex()
    # Sorted, so that racing writers take row locks in the same order.
    digests = sorted(vault.digest_of(space, mark) for mark in marks)
    _NAMES.insert_missing(
        connection, [(each, space.number, f"{lead}{at:x}") for at, each in enumerate(digests)]
    )


def is_mark_left_by(position: int) -> ColumnElement[bool]:
    """Of the vault's names. In a log that ends there, a later mark's text would pass for erased."""
    token = vault.names.c.token
    return (token >= _token_lead(0)) & (token < _token_lead(position + 1))


def _token_lead(position: int) -> str:
    return f"i{position:012x}"  # Other tokens are all hexadecimal, so they sort before these.


def _mark_of(record: Record) -> Name:
    return name("imported", "\0".join((_scoped_text(record), *sorted(record.subjects or ()))))


def _scoped_text(record: Record) -> str:
    return f"{record.scope or ''}\0{record.text.strip()}"
