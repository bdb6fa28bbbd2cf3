"""Keeps erased text out when it comes again under another origin, as from an edited or moved file.

A mark is one more origin of a record: a keyed digest that an import leaves in the vault.

- Every text has one, with its scope and subjects. The name of a text or a subject lasts as long as any
  version holds it, so a mark that has outlived one is of an erased memory.
- A text that the import put below another scope has one for the scope that its store gave it, and so has
  an id that is unique anywhere. These point to the memory, since its names cannot be told from the record.

A mark that comes with a write is a token in its event, and stands only once the fold has accepted that.
The others are of records that are not written, and go straight into the vault.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from sqlalchemy import Connection

from mnemolog.events.ids import POINTS_TO, UNLOGGED
from mnemolog.ledger.drafts import name
from mnemolog.ledger.memories.batch import Provenance
from mnemolog.ledger.memories.fields import Record
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.ledger.spellings import standard
from mnemolog.processors.rules.imports import MARKED
from mnemolog.processors.state import load_head
from mnemolog.projections.queries import custody
from mnemolog.projections.queries.conditions import Condition
from mnemolog.storage import vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name


class Marks:
    def __init__(self, snapshot: Snapshot, records: Sequence[tuple[Sequence[Record], Provenance]]) -> None:
        """Each record is given as its versions."""
        texts: dict[Name, tuple[Record, str | None]] = {}
        pointers: list[Name] = []
        for versions, provenance in records:
            for version in versions:
                texts[_text_mark(version, version.scope)] = version, version.scope
                if (own := provenance.own_scope) is not None:
                    texts[_text_mark(version, own)] = version, own
                pointers += _pointers(version, provenance)
        endings = (_ending_mark(provenance) for _, provenance in records if provenance.only_forward)
        self._marked = _standing(snapshot, chain(texts, pointers, endings))

        names = {mark: _names(*texts[mark]) for mark in texts if mark in self._marked}
        # A subject is held in its standard spelling or, if format 1 stored it, as it was typed.
        spelled = {
            each: standard(each) if each.kind == "subject" else each for its in names.values() for each in its
        }
        tokens = snapshot.tokens([*spelled, *spelled.values()])
        held = {each for each, other in spelled.items() if each in tokens or other in tokens}
        self._erased = {mark for mark, its in names.items() if not all(each in held for each in its)}
        # What shows each of the others not to be erased: tokens, or the memory that it points to.
        self._alive = {
            mark: [tokens.get(each) or tokens[spelled[each]] for each in its]
            for mark, its in names.items()
            if mark not in self._erased
        }
        ids = {mark: self._marked[mark] for mark in pointers if mark in self._marked}
        snapshot.state.memories.load(ids.values())
        for mark, id in ids.items():
            if (row := snapshot.state.memories.get(id)) and row.phase == "erased":
                self._erased.add(mark)
            elif row:
                self._alive[mark] = [id]

    def was_erased(self, record: Record) -> bool:
        return bool(self._erased) and _text_mark(record, record.scope) in self._erased

    def was_erased_elsewhere(self, record: Record, provenance: Provenance) -> bool:
        return bool(self._erased) and not self._erased.isdisjoint(self._elsewhere(record, provenance))

    def signs_of_life(self, record: Record, provenance: Provenance) -> list[str]:
        """If it was imported before: the tokens and memories whose erasure would keep it out."""
        if not self._alive:
            return []
        marks = [_text_mark(record, record.scope), *self._elsewhere(record, provenance)]
        return list(dict.fromkeys(each for mark in marks for each in self._alive.get(mark, ())))

    def _elsewhere(self, record: Record, provenance: Provenance) -> list[Name]:
        """Its marks from where another import put it. Text imported in this scope is not held to those."""
        if provenance.allow_erased_elsewhere or _text_mark(record, record.scope) in self._marked:
            return []
        return [*_pointers(record, provenance), _text_mark(record, _own_scope(record, provenance))]

    def was_passed_over(self, provenance: Provenance) -> bool:
        """A later copy of its store had it as deleted."""
        return provenance.only_forward and _ending_mark(provenance) in self._marked

    def for_passing_over(self, provenance: Provenance) -> dict[Name, str]:
        return self._unmarked([_ending_mark(provenance)], "")

    def missing(self, record: Record, provenance: Provenance, memory: str = "") -> dict[Name, str]:
        marks = self._unmarked([_text_mark(record, record.scope)], "")
        if provenance.own_scope is not None:  # Or else the text's own mark serves other scopes too.
            marks |= self._unmarked([_placed_mark(record, provenance)], memory)
        if provenance.unique_id:
            marks |= self._unmarked([_id_mark(provenance)], memory)
        return marks

    def _unmarked(self, marks: Iterable[Name], memory: str) -> dict[Name, str]:
        return {mark: memory for mark in marks if mark not in self._marked}


def _standing(snapshot: Snapshot, marks: Iterable[Name]) -> dict[Name, str]:
    """Those that have been left, each with the memory that it points to, if any."""
    tokens = snapshot.tokens(marks)
    left = {token: token.partition(POINTS_TO)[2] for token in tokens.values() if token.startswith(UNLOGGED)}
    holders = snapshot.state.names.sole_holders(set(tokens.values()).difference(left))
    left |= {token: holder.removeprefix(MARKED) for token, holder in holders.items()}
    return {mark: left[token] for mark, token in tokens.items() if token in left}


def leave_marks(connection: Connection, space: Space, marks: Mapping[Name, str]) -> None:
    """No event makes these tokens, so each serves to say when the mark was left, and what it points to."""
    lead = _token_lead(load_head(connection, space.number).position) + os.urandom(4).hex()
    names = (
        (vault.digest_of(space, mark), f"{lead}{at:x}{memory and POINTS_TO}{memory}")
        for at, (mark, memory) in enumerate(marks.items())
    )
    custody.add_names(connection, space, names)


def is_mark_left_by(position: int) -> Condition:
    """Of the vault's names. In a log that ends there, a later mark's text would pass for erased."""
    return custody.token_between(_token_lead(0), _token_lead(position + 1))


def _token_lead(position: int) -> str:
    return f"{UNLOGGED}{position:012x}"


def _pointers(record: Record, provenance: Provenance) -> list[Name]:
    placed = _placed_mark(record, provenance)
    return [placed, _id_mark(provenance)] if provenance.unique_id else [placed]


def _text_mark(record: Record, scope: str | None, kind: str = "imported") -> Name:
    return name(kind, "\0".join((scope or "", record.text.strip(), *sorted(record.subjects or ()))))


def _placed_mark(record: Record, provenance: Provenance) -> Name:
    return _text_mark(record, _own_scope(record, provenance), "imported below a scope")


def _id_mark(provenance: Provenance) -> Name:
    return Name("imported id", provenance.unique_id or "")


def _ending_mark(provenance: Provenance) -> Name:
    return Name("imported as deleted", provenance.origin)


def _own_scope(record: Record, provenance: Provenance) -> str | None:
    return record.scope if provenance.own_scope is None else provenance.own_scope


def _names(record: Record, scope: str | None) -> list[Name]:
    subjects = (name("subject", each) for each in record.subjects or ())
    return [name("text", f"{scope or ''}\0{record.text.strip()}"), *subjects]
