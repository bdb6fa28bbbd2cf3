"""Remembering and correcting."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Unpack

from pydantic import StrictBool

from mnemolog.events.errors import MnemologError
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.imports.rehearsal import Rehearsal
from mnemolog.ledger.inputs import Id, Note, RequestContent, Text
from mnemolog.ledger.memories.claims import check_quote, draft_claim
from mnemolog.ledger.memories.fields import Fields, Record
from mnemolog.ledger.memories.hints import close_to
from mnemolog.ledger.memories.presenting import present, present_one
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot

Clearable = Literal[
    "observed_at",
    "valid_until",
    "review_after",
    "end_condition",
    "session",
    "source",
    "derived_from",
    "valid_from",
]

_NOT_CARRIED = ("derived_from", "decision", "quote", "request_id")
_CARRIED = [name for name in Fields.__annotations__ if name not in _NOT_CARRIED]
# Copying it costs a tenth of constructing one.
_BLANK = Record.model_construct(text="")


@operation(writes=True)
def remember(
    store: Store,
    text: Text,
    *,
    hints: StrictBool = False,
    propose: StrictBool = False,
    request_content: RequestContent = None,
    **fields: Unpack[Fields],
) -> Memory:
    """Store a memory. Other text under a `key` corrects it; a mere repeat returns what is there.

    With `hints`, the result lists current memories so like it that one may need correcting instead.
    With `propose`, an agent's memory waits for a person even where it need not.
    """
    record = _record_of({"text": text, **fields, "scope": fields.get("scope") or store.own_scope})
    draft = draft_claim(record, propose=propose)
    if record.quote is not None:
        with store.read() as snapshot:
            check_quote(snapshot, record)
    memory = store.write_memory(draft, record.request_id, request_content)
    if hints:
        # The write stands, so trouble in finding hints must not report that it failed.
        with suppress(MnemologError), store.search() as snapshot:
            return memory.model_copy(update={"hints": close_to(snapshot, memory)})
    return memory


@operation(writes=True)
def correct(
    store: Store,
    id: Id,
    text: Text,
    *,
    reason: Note | None = None,
    clear: Sequence[Clearable] = (),
    propose: StrictBool = False,
    dry_run: StrictBool = False,
    request_content: RequestContent = None,
    **fields: Unpack[Fields],
) -> Memory:
    """Replace a memory with a new version, and flag all that derives from the old one.

    With a new `valid_from` the old value holds until then; without, it was always wrong. Fields carry
    over unless given or named in `clear`, except checks, a quote, the kind `evidence`, and a review
    date that has passed. It rests on the current versions of the old one's sources.

    With `dry_run` it writes nothing. The result is the version as it would be, with what else `would_change`.
    """
    given = {"text": text} | {name: value for name, value in fields.items() if value is not None}
    with store.read() as snapshot:
        row = snapshot.require_surviving(snapshot.memory(id))
        old = present_one(snapshot, row)
        carried = {name: getattr(old, name) for name in _CARRIED if name not in clear}
        carried["overrides"] = [other.id for other in snapshot.rows(old.overrides) if other.phase != "erased"]
        if old.kind == "evidence":
            del carried["kind"]
        if given.get("kind") == "evidence":  # It is evidence of the new text only if it says where from.
            carried.pop("source", None)
        if row.review_after is not None and row.review_after <= snapshot.now:
            carried.pop("review_after", None)
        record = _record_of(carried | given)
        check_quote(snapshot, record)
    draft = draft_claim(record, corrects=row.id, reason=reason, propose=propose)
    if "derived_from" not in (*given, *clear) and (row.cited or row.basis):
        draft.fields["keeps_sources"] = True
    if dry_run:
        with store.read() as snapshot:
            return _rehearsed(snapshot, draft)
    return store.write_memory(
        draft, record.request_id, request_content or ("correct", id, reason, clear, given)
    )


def _rehearsed(snapshot: Snapshot, draft: Draft) -> Memory:
    memories, target = snapshot.state.memories, snapshot.memory(draft.fields["target"])
    before = {row: row.status for row in (target, *memories.descendants([target]))}
    [outcome] = Rehearsal(snapshot).submit([draft.checked_for_size()])
    if outcome.refused:
        raise error_for(outcome)
    snapshot.known_payloads[snapshot.state.position] = draft.payload
    changed = [row for row, was in before.items() if row.status != was and snapshot.actor.sees(row)]
    new, *others = present(snapshot, [memories[outcome.subject or ""], *changed])
    return new.model_copy(update={"would_change": others})


def _record_of(validated: dict[str, Any]) -> Record:
    return _BLANK.model_copy(update=validated)
