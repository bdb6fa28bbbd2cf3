"""What waits for a person, and what approving it would change."""

import difflib
from collections.abc import Iterator, Sequence
from typing import cast

import orjson

from mnemolog.events.ids import MEMORY, is_a
from mnemolog.events.times import from_micros
from mnemolog.ledger.memories.fields import Fields
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.review.results import Action, Gate, Pending, Waiting
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import approvals, authority, claims, erasure, reviews, selection
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.queries import listings
from mnemolog.projections.queries.conditions import all_of, written_after
from mnemolog.projections.rows import MemoryRow, ProposalRow
from mnemolog.projections.view import Scope

_TARGETS_SHOWN = 20
# Matching lines is quadratic, so longer texts are shown whole.
_LINES_COMPARED = 1000
_COMPARED_FIELDS = Fields.__annotations__.keys() - {"decision", "session", "quote", "request_id"}


def page_of_waiting(snapshot: Snapshot, scope: Scope, after: int, limit: int) -> Pending:
    is_pending = all_of(snapshot.view.allows(["pending"]), scope.and_below())
    count = listings.count_memories(snapshot.connection, is_pending)
    requests = open_proposals(snapshot, scope)
    rows: list[MemoryRow | ProposalRow] = [
        *snapshot.select(is_pending, written_after(after), limit=limit + 1),
        *(proposal for proposal in requests if proposal.position > after),
    ]
    rows.sort(key=by_position)
    return Pending(
        items=_describe(snapshot, rows[:limit]),
        total=count + len(requests),
        next=rows[limit - 1].position if len(rows) > limit else None,
    )


def open_proposals(snapshot: Snapshot, scope: Scope) -> list[ProposalRow]:
    state = snapshot.state
    stored = state.proposals.select(listings.open_proposals(snapshot.generation))
    state.memories.load(id for proposal in stored for id in proposal.targets if is_a(MEMORY, id))

    def is_in_scope(id: str) -> bool:
        paths = [state.memories[id].scope] if is_a(MEMORY, id) else state.decisions[id].scopes
        return scope.is_complete and any(path.startswith(scope.path) for path in paths)

    return [
        proposal
        for proposal in stored
        if approvals.sees_proposal(state, snapshot.actor, proposal)
        and any(map(is_in_scope, _still_to_change(snapshot, proposal)))
    ]


def _still_to_change(snapshot: Snapshot, proposal: ProposalRow) -> list[str]:
    """Its targets, less those that have ended or to which someone has done the same since."""
    ids = approvals.remaining_targets(snapshot.state, proposal)
    if proposal.action == "confirm":
        return [
            memory.id
            for memory in snapshot.rows(ids)
            if memory.doubts
            or memory.review_due
            or memory.outdated_by
            or proposal.review_after not in (None, memory.review_after)
        ]
    if proposal.action == "source_changed":
        return [memory.id for memory in snapshot.rows(ids) if memory.id not in memory.doubts]
    return ids


def _targets(snapshot: Snapshot, row: MemoryRow | ProposalRow) -> list[str]:
    if isinstance(row, ProposalRow):
        derived = selection.surviving(snapshot.state, row.against) if row.action == "erase" else []
        return [*_still_to_change(snapshot, row), *snapshot.visible(derived)]
    return snapshot.visible(dict.fromkeys(filter(None, (row.supersedes, *row.merges, *row.overrides))))


def _describe(snapshot: Snapshot, rows: Sequence[MemoryRow | ProposalRow]) -> list[Waiting]:
    state = snapshot.state
    pending = [row for row in rows if isinstance(row, MemoryRow)]
    state.memories.load(id for row in pending for id in (row.supersedes, *row.merges, *row.overrides) if id)
    state.memories.load_lines(row.line for row in pending)
    targets = {row.id: _targets(snapshot, row) for row in rows}
    wanted = {id for row in rows for id in (row.id, *targets[row.id][:_TARGETS_SHOWN]) if is_a(MEMORY, id)}
    wanted.update(snapshot.visible([id for row in rows if (id := _proposed_by(row))]))
    shown = {memory.id: memory for memory in present(snapshot, snapshot.rows(wanted))}
    notes = snapshot.payloads(row.position for row in rows)
    actors = snapshot.actor_names(row.actor for row in rows)

    def describe(row: MemoryRow | ProposalRow) -> Waiting:
        touched = [shown[id] for id in targets[row.id][:_TARGETS_SHOWN] if id in shown]
        if isinstance(row, MemoryRow):
            action = "merge" if row.merges else "correct" if row.supersedes else "remember"
            why, changed = row.cause, claims.changed_target(state, row) is not None
            replaced = [old for old in touched if old.id == row.supersedes or old.id in row.merges]
            diff = _replacement(replaced, shown[row.id])
        else:
            action, why, changed = (
                row.action,
                _gate(snapshot, row, targets[row.id]),
                reviews.is_overtaken(state, row) or bool(snapshot.visible(erasure.grown_by(state, row))),
            )
            later = shown.get(_proposed_by(row) or "")
            diff = _replacement(touched, later) if later else _request(row, touched)
        return Waiting(
            id=row.id,
            action=cast(Action, action),
            actor=actors[row.actor],
            position=row.position,
            proposed_at=from_micros(row.at),
            age_seconds=(snapshot.now - row.at) / 1e6,
            why=cast(Gate, why),
            reason=notes.reason(row.position),
            memory=shown.get(_proposed_by(row) or row.id),
            targets=touched,
            target_count=len(targets[row.id]),
            diff="\n".join(diff),
            target_changed=changed,
        )

    return [describe(row) for row in rows]


def _proposed_by(row: MemoryRow | ProposalRow) -> str | None:
    """The later memory, if the proposal is a stream processor's."""
    return row.against[0] if isinstance(row, ProposalRow) and row.action == "outdate" else None


def _gate(snapshot: Snapshot, proposal: ProposalRow, ids: Sequence[str]) -> str:
    if proposal.action == "erase":
        return "erasure"
    targets = snapshot.rows(ids)
    if any(memory.is_endorsed for memory in targets):
        return "persons_word"
    gates = (authority.gate_on(snapshot.state, memory.scope, memory.kind) for memory in targets)
    is_anothers = proposal.action == "confirm" or any(memory.phase == "pending" for memory in targets)
    return next(filter(None, gates), "others_memory" if is_anothers else "proposed")


def _replacement(replaced: Sequence[Memory], new: Memory) -> Iterator[str]:
    before = [line for old in replaced for line in _lines(old)]
    after = _lines(new)
    edits: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= _LINES_COMPARED:
        edits = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for edit, start, end, new_start, new_end in edits:
        if edit == "equal":
            yield from _marked(" ", before[start:end])
        else:
            yield from _marked("-", before[start:end])
            yield from _marked("+", after[new_start:new_end])

    # An end date or an override changes as much as words do, so the approver must see those too.
    old_fields = _fields(replaced[0]) if len(replaced) == 1 else []
    new_fields = _fields(new)
    yield from _marked("-", [field for field in old_fields if field not in new_fields])
    yield from _marked("+", [field for field in new_fields if field not in old_fields])


def _request(proposal: ProposalRow, targets: Sequence[Memory]) -> Iterator[str]:
    for memory in targets:
        yield from _marked("+" if proposal.action == "confirm" else "-", _lines(memory))
    if proposal.review_after is not None:
        field = "review_after" if proposal.action == "confirm" else "valid_until"
        yield f'+ [{field}] "{from_micros(proposal.review_after).isoformat()}"'


def _lines(memory: Memory) -> list[str]:
    return (memory.text or "").splitlines()


def _fields(memory: Memory) -> list[str]:
    values = memory.model_dump(mode="json", include=_COMPARED_FIELDS)
    return [f"[{name}] {orjson.dumps(value).decode()}" for name, value in values.items() if value]


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    return (f"{mark} {line}" for line in lines)
