"""Remembering and correcting."""

from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any, Literal

from pydantic import StrictBool

from mnemolog.events.errors import MnemologError
from mnemolog.events.types import Kind
from mnemolog.ledger.core import LedgerCore
from mnemolog.ledger.inputs import Id, Ids, Label, Labels, Metadata, Note, Record, ScopePath, Text, When
from mnemolog.ledger.memories.claims import check_quote, draft_claim
from mnemolog.ledger.memories.hints import close_to
from mnemolog.ledger.memories.presenting import present_one
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation

Clearable = Literal["observed_at", "valid_until", "review_after", "end_condition", "session"]

_CARRIED = (
    "kind",
    "scope",
    "key",
    "subjects",
    "session",
    "observed_at",
    "valid_until",
    "review_after",
    "end_condition",
    "overrides",
    "tags",
    "metadata",
)
# Both calls take these as arguments, which have been validated.
_FIELDS = [name for name in Record.model_fields if name != "ref"]
_values_of_fields = itemgetter(*_FIELDS)
# Copying it costs a tenth of constructing one.
_BLANK = Record.model_construct(text="")


class Writing(LedgerCore):
    @operation(writes=True)
    def remember(
        self,
        text: Text,
        *,
        kind: Kind | None = "report",
        scope: ScopePath | None = None,
        key: Label | None = None,
        source: Label | None = None,
        subjects: Labels | None = None,
        derived_from: Ids | None = None,
        decision: Id | None = None,
        session: Label | None = None,
        observed_at: When | None = None,
        valid_from: When | None = None,
        valid_until: When | None = None,
        review_after: When | None = None,
        end_condition: Label | None = None,
        overrides: Ids | None = None,
        tags: Labels | None = None,
        metadata: Metadata | None = None,
        quote: Note | None = None,
        request_id: Label | None = None,
        hints: StrictBool = False,
        propose: StrictBool = False,
    ) -> Memory:
        """Store a memory. Other text under a `key` corrects it; a mere repeat returns what is there.

        With `hints`, the result lists current memories so like it that one may need correcting instead.
        With `propose`, an agent's memory waits for a person even where it need not.
        """
        record = _record_of(dict(zip(_FIELDS, _values_of_fields(locals()), strict=True)))
        draft = draft_claim(record, propose=propose)
        if quote is not None:
            with self._read() as snapshot:
                check_quote(snapshot, record)
        memory = self._write_memory(draft, request_id)
        if hints:
            # The write stands, so trouble in finding hints must not report that it failed.
            with suppress(MnemologError), self._search() as snapshot:
                return memory.model_copy(update={"hints": close_to(snapshot, memory)})
        return memory

    @operation(writes=True)
    def correct(
        self,
        id: Id,
        text: Text,
        *,
        reason: Note | None = None,
        kind: Kind | None = None,
        scope: ScopePath | None = None,
        key: Label | None = None,
        source: Label | None = None,
        subjects: Labels | None = None,
        derived_from: Ids | None = None,
        decision: Id | None = None,
        session: Label | None = None,
        observed_at: When | None = None,
        valid_from: When | None = None,
        valid_until: When | None = None,
        review_after: When | None = None,
        end_condition: Label | None = None,
        overrides: Ids | None = None,
        tags: Labels | None = None,
        metadata: Metadata | None = None,
        quote: Note | None = None,
        clear: Sequence[Clearable] = (),
        propose: StrictBool = False,
        request_id: Label | None = None,
    ) -> Memory:
        """Replace a memory with a new version, and flag all that derives from the old one.

        With `valid_from` the old value holds until then; without, it was always wrong. Fields
        carry over unless given or named in `clear`, except source, lineage, `valid_from`, checks,
        the kind `evidence`, and a review date that has passed.
        """
        arguments = zip(_FIELDS, _values_of_fields(locals()), strict=True)
        given = {name: value for name, value in arguments if value is not None}
        with self._read() as snapshot:
            row = snapshot.require_surviving(snapshot.memory(id))
            old = present_one(snapshot, row)
            carried = {name: getattr(old, name) for name in _CARRIED if name not in clear}
            carried["overrides"] = [
                other.id for other in snapshot.rows(old.overrides) if other.phase != "erased"
            ]
            if old.kind == "evidence":
                del carried["kind"]
            if row.review_after is not None and row.review_after <= snapshot.now:
                carried.pop("review_after", None)
            record = _record_of(carried | given)
            check_quote(snapshot, record)
        draft = draft_claim(record, corrects=row.id, reason=reason, propose=propose)
        return self._write_memory(draft, request_id, ("correct", id, reason, clear, given))


def _record_of(validated: dict[str, Any]) -> Record:
    return _BLANK.model_copy(update=validated)
