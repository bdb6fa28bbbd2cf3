"""Joins the rules' rows with what was typed, as far as the reader may see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from mnemolog.events.errors import Corrupt
from mnemolog.events.times import from_micros
from mnemolog.events.types import AttestationPayload, ClaimPayload
from mnemolog.ledger.memories.results import Memory, Standing
from mnemolog.ledger.payloads import Payloads
from mnemolog.ledger.privacy.quoting import quote_of
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.outdating import OUTDATED
from mnemolog.projections.rows import Certainty, ChangeRow, MemoryRow, pair
from mnemolog.projections.view import View
from mnemolog.storage import vault

_CERTAINTIES = {level.value: level.name.lower() for level in Certainty}


def present(snapshot: Snapshot, rows: Sequence[MemoryRow], view: View | None = None) -> list[Memory]:
    """The caller has checked access to the rows. Links to what the reader may not see are left out."""
    surviving = [
        row.id for row in rows if row.phase != "erased" and row.position not in snapshot.known_payloads
    ]
    if lost := vault.keyless(snapshot.connection, snapshot.space, surviving):
        raise Corrupt(f"the key of {min(lost)} is missing though it was not erased: run `verify`")
    view = view or snapshot.view
    if view.is_past and rows:
        then = view.latest_changes(snapshot.connection, [row.position for row in rows])
        rows = [row if row.phase == "erased" else as_it_was(row, then[row.position]) for row in rows]
    payloads = snapshot.payloads(
        p for row in rows for p in (row.position, row.cause_position, row.attested_position)
    )
    actors = snapshot.actor_names(id for row in rows for id in (row.actor, row.approved_by, row.attested_by))
    hidden: set[str] = set()
    if not snapshot.actor.reads_everything:
        links = {id for row in rows for id in _links(row) if id}
        hidden = links.difference(snapshot.visible(links))
    snapshot.state.findings.load(id for row in rows for id in _findings_on(row))
    return [
        _memory(snapshot, row, payloads, actors, hidden, _judged(snapshot, row, view, hidden)) for row in rows
    ]


def _findings_on(row: MemoryRow) -> dict[str, str]:
    """By the finding's id, the other memory."""
    others = (("outdated_by", row.outdated_by), ("source", row.inferred)) if row.phase != "erased" else ()
    return {pair(row.id, relation, id): id for relation, ids in others for id in ids}


def _judged(snapshot: Snapshot, row: MemoryRow, view: View, hidden: set[str]) -> dict[str, object]:
    if not (row.outdated_by or row.inferred):
        return {"inferred_from": (), "judgements": ()}  # Quicker than having their defaults copied.
    judgements, linked = [], set()
    for id, other in _findings_on(row).items():
        # A confirmation can move an inferred link to the source's next version, which nobody judged.
        found = snapshot.state.findings.get(id)
        if other in hidden or (found and not _was_known(snapshot, found.position, view)):
            continue
        linked.add(other)
        if found:
            said = {"relation": found.relation, "effect": found.state, "judge": found.judge}
            judgements.append(
                said | {"memory": row.id, "other": other, "confidence": found.confidence / 1000}
            )
    outdaters = [id for id in row.outdated_by if id in linked]
    if row.cause == OUTDATED and row.superseded_by and row.superseded_by not in hidden:
        outdaters.append(row.superseded_by)
    return {
        "outdated_by": outdaters[-1] if outdaters else None,
        "inferred_from": [id for id in row.inferred if id in linked],
        "judgements": judgements,
    }


def _was_known(snapshot: Snapshot, position: int, view: View) -> bool:
    if view.position is not None:
        return position <= view.position
    return view.time is None or snapshot.state.outcomes.at(position).at <= view.time


def present_one(snapshot: Snapshot, row: MemoryRow) -> Memory:
    return present(snapshot, [row])[0]


def _links(row: MemoryRow) -> tuple[str | None, ...]:
    return (
        *row.sources,
        *row.overrides,
        *row.outdated_by,
        row.supersedes,
        row.superseded_by,
        row.doubt_origin,
    )


def as_it_was(row: MemoryRow, change: ChangeRow) -> MemoryRow:
    def had_happened(position: int | None) -> bool:
        return position is not None and position <= change.position

    then = replace(row, status=change.status, certainty=change.certainty, cause=change.cause, proposals=())
    then.doubt_cause, then.doubt_origin = change.cause, change.origin
    then.superseded_by = change.origin if change.status == "superseded" else None
    if not had_happened(row.cause_position):
        then.cause_position = None
        then.valid_until = None if row.is_due_to_expire else row.valid_until
    if not had_happened(row.rebased_position):
        then.rebased_position = None
    if not had_happened(row.approved_position):
        then.approved_by = None
    if not had_happened(row.attested_position):
        then.attested_by = then.attested_position = None
    return then


def _standing(row: MemoryRow, payloads: Payloads, actors: dict[str, str]) -> Standing:
    plain = _plain_standing(row.certainty, row.by_person, len(row.witnesses))
    if not (row.approved_by or row.attested_by or row.attested_position):
        return plain
    vouching = {
        "approved_by": actors.get(row.approved_by or ""),
        "checked_by": actors.get(row.attested_by or ""),
        "checked_against": payloads.at(row.attested_position, AttestationPayload).against,
    }
    return plain.model_copy(update=vouching)


@cache
def _plain_standing(certainty: int, by_person: bool, sources: int) -> Standing:
    """Most memories have one of a few, and nobody has approved or checked them."""
    graded = {"certainty": _CERTAINTIES[certainty], "checked": certainty == Certainty.CHECKED}
    unvouched = dict.fromkeys(("approved_by", "checked_by", "checked_against"))
    return Standing.model_validate({**graded, **unvouched, "by_person": by_person, "sources": sources})


def _memory(
    snapshot: Snapshot,
    row: MemoryRow,
    payloads: Payloads,
    actors: dict[str, str],
    hidden: set[str],
    judged: dict[str, object],
) -> Memory:
    typed = payloads.at(row.position, ClaimPayload)
    if typed.text is None and row.phase != "erased":
        raise Corrupt(f"the content of {row.id} is missing though it was not erased: run `verify`")

    def link(id: str | None) -> str | None:
        return None if id in hidden else id

    cause, origin = row.why()
    sources = row.cited
    if row.rebased_position:
        sources = (*(id for id in row.cited if id in (row.supersedes, *row.merges)), *row.basis)
    return Memory.model_validate(
        {
            **vars(typed),
            **judged,
            "id": row.id,
            "quote": quote_of(snapshot, row, typed),
            "status": row.status,
            "kind": row.kind,
            "subjects": typed.subjects or (),
            "derived_from": [id for id in sources if id not in hidden],
            "decision": row.decision,
            "observed_at": from_micros(row.observed_at),
            "valid_from": from_micros(row.valid_from),
            "valid_until": from_micros(row.valid_until),
            "review_after": from_micros(row.review_after),
            "overrides": [id for id in row.overrides if id not in hidden],
            "tags": typed.tags or (),
            "metadata": typed.metadata or {},
            "actor": actors[row.actor],
            "position": row.position,
            "recorded_at": from_micros(row.at),
            "supersedes": link(row.supersedes),
            "superseded_by": link(row.superseded_by),
            "cause": cause,
            "cause_memory": link(origin),
            "cause_reason": payloads.reason(row.cause_position),
            "standing": _standing(row, payloads, actors),
            "restricted": bool(row.guards),
            "proposals": row.proposals,
        }
    )
