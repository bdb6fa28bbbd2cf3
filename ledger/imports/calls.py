"""Importing: writing records once however often they are given, and following what becomes of them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import Field, StrictBool

from mnemolog.events.errors import Conflict, NotFound
from mnemolog.ledger.actors.calls import add_actor
from mnemolog.ledger.core import Progress, Store
from mnemolog.ledger.imports.history import gone_request, trace
from mnemolog.ledger.imports.marks import leave_marks
from mnemolog.ledger.imports.members import Members, versions_of
from mnemolog.ledger.imports.plan import ImportPlan
from mnemolog.ledger.imports.rehearsal import Rehearsal
from mnemolog.ledger.imports.results import ImportedMemories, ImportedOrigins, ImportedRecords
from mnemolog.ledger.imports.rounds import Rounds, ending
from mnemolog.ledger.inputs import Label, ManyIds, Position, When, micros
from mnemolog.ledger.memories.batch import Batch, Provenance, Records
from mnemolog.ledger.memories.batches import raise_if_refused
from mnemolog.ledger.operations import operation
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import listings
from mnemolog.storage.database import LONG_PAUSE_SECONDS

_GONE = "Gone from where it was imported from"


@operation(writes=True)
def import_records(
    ledger: Store,
    records: Records,
    *,
    lines: Sequence[Position] | None = None,
    provenance: Sequence[Provenance] | None = None,
    store: Label | None = None,
    dry_run: StrictBool = False,
    progress: Progress | None = None,
) -> ImportedRecords:
    """Like `remember_many`, but a record that was ever imported is skipped, even if since erased.

    `lines` gives each record's line in its file, for error messages. With a `provenance` for each,
    a record that has changed since it was imported becomes a correction. `store` names where they all
    come from, for `imported_from`.
    """
    batch = Batch(records, lines, provenance, ledger.own_scope)
    given = list(batch.records)
    with ledger.read() as snapshot:
        plan = ImportPlan(snapshot, batch, provenance)
        rounds = Rounds(snapshot, batch, plan)
        if dry_run:
            return _rehearsed(snapshot, batch, plan, rounds)

    if absent := rounds.absent_agents():
        for name in absent:
            with suppress(Conflict):  # Another import has just added it.
                add_actor(ledger, name, read=[""])
        batch.records = given  # The first plan has amended some.
        with ledger.read() as snapshot:
            plan = ImportPlan(snapshot, batch, provenance)
            rounds = Rounds(snapshot, batch, plan)
    writer = _for_agents(ledger) if rounds.agents else ledger
    while True:
        with ledger.read() as snapshot:
            writes = rounds.next_writes(snapshot)
        if not writes:
            break
        outcomes = writer.submit([write.draft for write in writes], progress)
        raise_if_refused(batch, [write.step for write in writes], outcomes)
        rounds.record(writes, outcomes)
    _leave_traces(ledger, plan, store)
    return plan.report([step.history.memory for step in plan.steps])


def _for_agents(ledger: Store) -> Store:
    """An event that names an agent cannot carry the owner's credential, which has been checked."""
    return Store(ledger.backend, ledger.space, ledger.actor)


def _members(ledger: Store, store: str) -> Members:
    importer = f"{ledger.actor}/{ledger.own_scope}" if ledger.own_scope else ledger.actor
    return Members(ledger.space, importer, store)


def _leave_traces(ledger: Store, plan: ImportPlan, store: str | None) -> None:
    marks, joining = plan.unwritten_marks(), []
    members = _members(ledger, store or "")
    if store:
        own = [step.memory for step in plan.steps if step.history.is_own and step.effect != "erased"]
        with ledger.read() as snapshot:
            positions = listings.positions_of(snapshot.connection, snapshot.generation, own)
            joining = members.lacking(snapshot.connection, positions)
    if marks or joining:
        with ledger.backend.database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
            leave_marks(connection, ledger.space, marks)
            members.add(connection, joining)


@operation()
def imported_from(ledger: Store, store: Label, *, after: Position = 0) -> ImportedMemories:
    """One page of the memories that the caller imported from a `store`, less those that have ended."""
    with ledger.read() as snapshot:
        positions = _members(ledger, store).page(snapshot.connection, after)
        return ImportedMemories(versions=versions_of(snapshot, positions), next=max(positions, default=None))


@operation()
def imported_as(
    ledger: Store, store: Label, origins: Annotated[Sequence[Label], Field(max_length=1000)]
) -> ImportedOrigins:
    """What the caller's earlier imports of a `store` made of the records with these origins."""
    with ledger.read() as snapshot:
        ids = [history.memory for history in trace(snapshot, origins)]
        seen = set(snapshot.visible([id for id in ids if id]))
        corrected = [row for row in snapshot.rows(seen) if row.status == "superseded" and not row.key]
        snapshot.state.memories.load(row.superseded_by or "" for row in corrected)
        successors = {
            row.id: later.position
            for row in corrected
            if (later := snapshot.state.memories.get(row.superseded_by or "")) and later.line == row.line
        }
        foreign = set(_members(ledger, store).lacking(snapshot.connection, successors.values()))
        displaced = {id for id, position in successors.items() if position not in foreign}
        return ImportedOrigins(
            memories=[id if id in seen and id not in displaced else None for id in ids],
            displaced=[index for index, id in enumerate(ids) if id in displaced],
        )


@operation(writes=True)
def expire_imported(ledger: Store, store: Label, ids: ManyIds, *, at: When | None = None) -> list[str]:
    """Expire memories that have gone from a `store`, now or `at` a time, until an import finds them again.

    Returns the ids of those that have ended or will, and do not wait for a person to agree.
    """
    with ledger.read() as snapshot:
        snapshot.state.memories.load(ids)
        rows = {row.position: row for row in map(snapshot.memory, ids)}
        for position in _members(ledger, store).lacking(snapshot.connection, rows):
            raise NotFound(f"{rows[position].id} was not imported from that store")
        is_owner, drafts = snapshot.actor.role == "owner", []
        for row in rows.values():
            if draft := ending(row, "expired", _GONE, micros(at)):
                if not row.is_due_to_expire:  # Or this would be taken for a retry.
                    draft.request = gone_request(snapshot, row.id)
                # What a person ends, an agent cannot bring back.
                if is_owner and not row.is_endorsed:
                    draft.actor = row.actor
                drafts.append(draft)
    outcomes = (_for_agents(ledger) if is_owner else ledger).submit(drafts)
    if outcomes and outcomes[-1].refused:
        raise error_for(outcomes[-1])
    with ledger.read() as snapshot:
        return [row.id for row in snapshot.rows(ids) if row.has_ended or row.is_due_to_expire]


def _rehearsed(snapshot: Snapshot, batch: Batch, plan: ImportPlan, rounds: Rounds) -> ImportedRecords:
    rehearsal = Rehearsal(snapshot)
    before = [step.history.memory for step in plan.steps]
    for name in rounds.absent_agents():
        rounds.assume_agent(name, rehearsal.add_agent())
    while writes := rounds.next_writes(snapshot):
        outcomes = rehearsal.submit([write.draft for write in writes])
        if outcomes[-1].refused:
            with batch.at(writes[len(outcomes) - 1].step):
                raise error_for(outcomes[-1])
        rounds.record(writes, outcomes)
    stored = [rehearsal.stored_version(step.history.memory) for step in plan.steps]
    return plan.report([now or then for now, then in zip(stored, before, strict=True)])
