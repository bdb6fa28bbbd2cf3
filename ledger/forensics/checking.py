"""The weekly review: what deserves a person's attention, most pressing first."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from mnemolog.events.ids import MEMORY, is_a
from mnemolog.events.times import from_micros
from mnemolog.events.types import ClaimPayload, OutcomePayload, ReadPayload
from mnemolog.ledger.forensics import decisions
from mnemolog.ledger.forensics.likeness import alike, differing_in_numbers, under_any_heading
from mnemolog.ledger.forensics.results import Check, Concern, Excerpt, Item, Section
from mnemolog.ledger.forensics.secret_shapes import has_secret, without_secrets
from mnemolog.ledger.forensics.tracing import label
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.payloads import Payloads
from mnemolog.ledger.review.waiting import open_proposals
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.undoing import UNDONE
from mnemolog.projections.queries.conditions import ended_by_another, written_since
from mnemolog.projections.rows import Certainty, MemoryRow, Status

CAVEAT = "Passing does not make content true: this looks at how memory is kept, not at what it says."

_DAY = 24 * 3600 * 1_000_000
_LONGEST_WAIT_DAYS = 7
_OLD_TASK_DAYS = 30
_OFTEN = 3
_EXCERPTS = 4
# More values than this are a series of readings, and not a fact that has changed.
_MOST_FIGURES = 4
_UNTICKED = re.compile(r"(?:^|: |^- )\[ \] ")
# The share of their terms that duplicates have in common, and retellings of one source or one reason.
_DUPLICATE, _RETOLD = 0.75, 0.5
_CLAIMS = ("report", "evidence", "inference", "summary")
_OPEN: tuple[Status, ...] = ("active", "needs_review", "needs_confirmation", "pending")

_NEED_A_PERSON: tuple[Concern, ...] = (
    "credentials",
    "affected_decisions",
    "stale_derivatives",
    "overdue_reviews",
    "old_proposals",
)

_WORDING: dict[Concern, tuple[str, str]] = {
    "credentials": ("Possible credentials", "Replace each that is real, then erase the memory."),
    "affected_decisions": ("Affected decisions not yet reviewed", "Diagnose each, then mark it as reviewed."),
    "stale_derivatives": ("Stale derivatives", "Confirm, correct or retract each."),
    "overdue_reviews": ("Overdue reviews", "Confirm each with a new review date, or end it."),
    "old_proposals": ("Old proposals", "Approve or reject each."),
    "differing_figures": ("One statement, different figures", "Expire the older, if the newer replaces it."),
    "old_tasks": ("Tasks left open", "Expire each that is done or dropped."),
    "unsourced": ("Unsourced claims", "Correct each with its source, attest it, or retract it."),
    "long_unchecked": ("Claims in use and long unchecked", "Check each against its source, then attest it."),
    "repetition": ("Repetition posing as confirmation", "Find a second source, or merge the retellings."),
    "near_duplicates": ("Near-duplicates", "Merge each group, or correct the one that is out of date."),
    "repeated_corrections": ("Repeated corrections", "Write an instruction, or gate the scope by policy."),
}


_Reading = Callable[[Payloads, int], str | None]


def _text(payloads: Payloads, position: int) -> str | None:
    return payloads.at(position, ClaimPayload).text


def _query(payloads: Payloads, position: int) -> str | None:
    return payloads.at(position, ReadPayload).query


def _outcome(payloads: Payloads, position: int) -> str | None:
    return payloads.at(position, OutcomePayload).outcome


class _Entry(NamedTuple):
    ids: Sequence[str]
    # The event whose text stands for it, and how to read that.
    position: int
    detail: str
    read: _Reading = _text


def check(snapshot: Snapshot, scope: str | None, days: int, limit: int) -> Check:
    review = _Review(snapshot, scope, days)
    found: dict[Concern, Iterable[_Entry]] = {
        "credentials": review.credentials(),
        "affected_decisions": review.affected_decisions(),
        "stale_derivatives": review.stale_derivatives(),
        "overdue_reviews": review.overdue_reviews(),
        "old_proposals": review.old_proposals(),
        "differing_figures": review.differing_figures(),
        "old_tasks": review.old_tasks(),
        "unsourced": review.unsourced(),
        "long_unchecked": review.long_unchecked(),
        "repetition": review.repetition(),
        "near_duplicates": review.near_duplicates(),
        "repeated_corrections": review.repeated_corrections(),
    }
    sections = [_section(snapshot, concern, list(entries), limit) for concern, entries in found.items()]
    return Check(
        position=snapshot.position,
        passed=not any(section.count for section in sections),
        examined=len(review.rows),
        sections=sections,
        caveat=CAVEAT,
    )


def _section(snapshot: Snapshot, concern: Concern, entries: list[_Entry], limit: int) -> Section:
    items = [_item(snapshot, entry) for entry in entries[:limit]]
    title, advice = _WORDING[concern]
    return Section(
        concern=concern,
        title=title,
        advice=advice,
        needs_person=concern in _NEED_A_PERSON,
        count=len(entries),
        items=items,
    )


def _item(snapshot: Snapshot, entry: _Entry) -> Item:
    rows = snapshot.rows([id for id in entry.ids[:_EXCERPTS] if is_a(MEMORY, id)])
    typed = snapshot.payloads([entry.position, *(row.position for row in rows)])

    def shown(text: str | None) -> str | None:
        return label(text and without_secrets(text))

    excerpts = [
        Excerpt(
            id=row.id,
            text=shown(_text(typed, row.position)),
            source=shown(typed.at(row.position, ClaimPayload).source),
            observed_at=None if row.observed_at is None else from_micros(row.observed_at),
        )
        for row in rows
    ]
    text = shown(entry.read(typed, entry.position))
    return Item(ids=list(entry.ids), text=text, detail=entry.detail, excerpts=excerpts)


class _Review:
    def __init__(self, snapshot: Snapshot, scope: str | None, days: int) -> None:
        self._snapshot, self._scope = snapshot, scope
        self._since = snapshot.now - days * _DAY
        self._in_scope = snapshot.scope(scope).and_below()
        self.rows = snapshot.select(snapshot.view.allows(_OPEN), self._in_scope)
        # Raw text is a record of what was said, and makes no claim.
        self._held = [row for row in self.rows if row.status == "active" and row.kind != "source"]
        self._texts = self._typed([row.position for row in self.rows], _text)
        self._agents = [r for r in self._held if r.kind in _CLAIMS and not (r.is_endorsed or r.attested_by)]
        self._uses = consequences.uses(snapshot, since=self._since)
        self._retellings = alike(
            [
                (row.witnesses, row, self._texts[row.position])
                for row in self._held
                if len(row.witnesses) == 1
            ],
            _RETOLD,
        )

    def credentials(self) -> Iterator[_Entry]:
        for row in self._most_used(row for row in self.rows if has_secret(self._texts[row.position])):
            yield self._entry(row, "has the shape of a key, a token or a password")

    def affected_decisions(self) -> Iterator[_Entry]:
        filters = decisions.Filters(scope=self._scope, affected=True, reviewed=False)
        for row in decisions.find(self._snapshot, filters):
            if not row.erased:
                detail = f"opened {self._ago(row.at)}"
                if row.outcome_position:
                    yield _Entry([row.id], row.outcome_position, detail, _outcome)
                else:
                    yield _Entry([row.id], row.position, f"{detail}, with no outcome", _query)

    def stale_derivatives(self) -> Iterator[_Entry]:
        for row in self._most_used(row for row in self.rows if row.status == "needs_review"):
            yield self._entry(row, (row.doubt_cause or "").replace("_", " "))

    def overdue_reviews(self) -> Iterator[_Entry]:
        due = (row for row in self.rows if row.status == "needs_confirmation")
        for row in sorted(due, key=lambda row: row.review_after or 0):
            yield self._entry(row, f"due {self._ago(row.review_after or 0)}")

    def old_proposals(self) -> Iterator[_Entry]:
        snapshot = self._snapshot
        cutoff = snapshot.now - _LONGEST_WAIT_DAYS * _DAY
        waiting = [(row.at, row.id, row.position, "proposed") for row in self.rows if row.status == "pending"]
        for proposal in open_proposals(snapshot, snapshot.scope(self._scope)):
            first = proposal.targets[0]
            position = snapshot.state.memories[first].position if is_a(MEMORY, first) else 0
            waiting.append(
                (proposal.at, proposal.id, position, f"{proposal.action.replace('_', ' ')} requested")
            )
        for at, id, position, what in sorted(waiting):
            if at <= cutoff:
                yield _Entry([id], position, f"{what} {self._ago(at)}")

    def differing_figures(self) -> Iterator[_Entry]:
        """Notes are only added to, so an old value stays beside the new. One day's list is left alone."""
        things = [((r.scope, r.subjects), r, self._texts[r.position]) for r in self._agents if not r.key]
        # Files put one statement under different headings. Within a file, those tell statements apart.
        bare = [(key, row, text.partition(": ")[2] or text) for key, row, text in things if row.source]
        found = [tellings for tellings in differing_in_numbers(bare) if _is_one_to_a_source(tellings)]
        told = {row for tellings in found for rows in tellings for row in rows}
        for tellings in (*found, *differing_in_numbers([each for each in things if each[1] not in told])):
            days = {_noted(rows[0]) // _DAY for rows in tellings}
            # A file with no dates is imported in one day, however long it took to write.
            is_undated_pair = len(tellings) == 2 and all(rows[0].observed_at is None for rows in tellings)
            if is_undated_pair or len(days) == len(tellings) <= _MOST_FIGURES:
                group = sorted(
                    (r for rows in tellings for r in _without_copies(rows)), key=_noted, reverse=True
                )
                yield _group(group, f"{len(tellings)} sets of figures are all served as current")

    def old_tasks(self) -> Iterator[_Entry]:
        cutoff = self._snapshot.now - _OLD_TASK_DAYS * _DAY
        tasks = (r for r in self._agents if _noted(r) <= cutoff and _UNTICKED.search(self._texts[r.position]))
        return (self._entry(row, f"noted {self._ago(_noted(row))}") for row in sorted(tasks, key=_noted))

    def unsourced(self) -> Iterator[_Entry]:
        """A person's word is its own source."""
        bare = (row for row in self._agents if not (row.source or row.cited))
        return (self._entry(row, f"an agent's {row.kind}") for row in self._most_used(bare))

    def long_unchecked(self) -> Iterator[_Entry]:
        """Only what has been served lately: nobody can check all that is old."""
        snapshot = self._snapshot
        old = [r for r in self._held if r.kind in _CLAIMS and r.at <= self._since and self._uses.get(r.id)]
        histories = snapshot.state.memories.changes_of(old)
        for row in self._most_used(old):
            looks = (
                change.at
                for change in histories[row.position]
                if change.position in (row.attested_position, row.approved_position)
                or (change.cause == "confirmed" and change.was != change.status)
            )
            if (last := max(looks, default=row.at)) <= self._since:
                yield self._entry(row, f"{'written' if last == row.at else 'last checked'} {self._ago(last)}")

    def repetition(self) -> Iterator[_Entry]:
        """Several memories that seem to agree, and all go back to one source."""
        snapshot = self._snapshot
        lone = [r for r in self._held if len(r.witnesses) == 1 and r.certainty < Certainty.CHECKED]
        snapshot.state.memories.load(id for row in lone for id in row.basis)
        for row in self._most_used(lone):
            cited = [m for m in snapshot.rows(snapshot.visible(row.basis)) if m.kind != "source"]
            # One that names that source itself poses as nothing more.
            if len(cited) > 1 and row.source not in row.witnesses:
                yield self._entry(row, f"cites {len(cited):,} memories that all come from one source")
        for group in self._retold():
            yield _group(group, f"{len(group):,} memories tell this, and all come from one source")

    def _retold(self) -> list[list[MemoryRow]]:
        return sorted((group for group in self._retellings if len(group) >= _OFTEN), key=len, reverse=True)

    def near_duplicates(self) -> Iterator[_Entry]:
        told = {row for group in self._retold() for row in group[1:]}
        things = [(row.scope, row, self._texts[row.position]) for row in self._held if row not in told]
        groups = alike(things, _DUPLICATE, _could_merge)
        told.update(row for group in groups for row in group)
        # Notes in different files often file one statement under different headings.
        rest = [(key, r, under_any_heading(text)) for key, r, text in things if r.source and r not in told]
        groups += alike(rest, 1, lambda one, other: one.source != other.source and _could_merge(one, other))
        for group in sorted(map(_without_copies, groups), key=len, reverse=True):
            if len(group) > 1:
                yield _group(group, f"{len(group):,} memories say nearly this")

    def repeated_corrections(self) -> Iterator[_Entry]:
        """One actor putting another right, on one memory or for one reason."""
        snapshot = self._snapshot
        wrong = snapshot.select(
            snapshot.view.allows(["superseded", "retracted", "rejected"]),
            self._in_scope,
            written_since(self._since),
            ended_by_another(),
        )
        snapshot.state.memories.load(row.superseded_by for row in wrong if row.superseded_by)
        # Each, and the event that says why it was wrong.
        reasons: dict[MemoryRow, int] = {}
        for row in (row for row in wrong if row.cause != UNDONE):
            new = snapshot.state.memories[row.superseded_by] if row.superseded_by else None
            if new is None:
                reasons[row] = row.cause_position or 0
            elif snapshot.actor.sees(new) and new.text != row.text and not (new.valid_from or new.merges):
                reasons[row] = new.position

        lines = defaultdict(list)
        for row in reasons:
            lines[row.line].append(row)
        for group in sorted((g for g in lines.values() if len(g) >= _OFTEN), key=len, reverse=True):
            yield _group(group[::-1], f"this memory was put right {len(group):,} times")
        given = self._typed(reasons.values(), Payloads.reason)
        for group in alike([(None, row, given[position]) for row, position in reasons.items()], _RETOLD):
            if len(group) >= _OFTEN and len({row.line for row in group}) > 1:
                detail = f"{len(group):,} memories were put right for this reason"
                yield _Entry([row.id for row in group], reasons[group[0]], detail, Payloads.reason)

    def _typed(self, positions: Collection[int], read: _Reading) -> dict[int, str]:
        payloads = self._snapshot.payloads(positions)
        return {position: read(payloads, position) or "" for position in positions}

    def _most_used(self, rows: Iterable[MemoryRow]) -> list[MemoryRow]:
        return sorted(rows, key=lambda row: -self._uses.get(row.id, 0))

    def _entry(self, row: MemoryRow, detail: str) -> _Entry:
        uses = self._uses.get(row.id)
        served = f", served to {uses:,} decision{'s' * (uses != 1)}" if uses else ""
        return _Entry([row.id], row.position, detail + served)

    def _ago(self, time: int) -> str:
        days = (self._snapshot.now - time) // _DAY
        return f"{days:,} day{'s' * (days != 1)} ago" if days else "in the last day"


def _noted(row: MemoryRow) -> int:
    return row.at if row.observed_at is None else row.observed_at


def _is_one_to_a_source(tellings: list[list[MemoryRow]]) -> bool:
    sources = [source for rows in tellings for source in {row.source for row in rows}]
    return len(tellings) <= _MOST_FIGURES and len(sources) == len(set(sources))


def _without_copies(group: list[MemoryRow]) -> list[MemoryRow]:
    """Ending a memory flags what derives from it, so that need not be listed too."""
    ids = {row.id for row in group}
    return [row for row in group if ids.isdisjoint(row.basis)]


def _group(rows: Sequence[MemoryRow], detail: str) -> _Entry:
    return _Entry([row.id for row in rows], rows[0].position, detail)


def _could_merge(one: MemoryRow, other: MemoryRow) -> bool:
    are_apart = (one.key and other.key) or (
        one.subjects and other.subjects and set(one.subjects) != set(other.subjects)
    )
    return not are_apart and one.id not in (*other.basis, *other.overrides)
