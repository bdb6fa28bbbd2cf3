"""Finds all that a block could say, before any budget. Only what the reader may see is gathered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from mnemolog.ledger.context.later_notes import later_notes
from mnemolog.ledger.context.overriding import Overrides
from mnemolog.ledger.context.past import NO_PAST, Past
from mnemolog.ledger.memories.filters import narrowed
from mnemolog.ledger.memories.outdated import outdaters, paired
from mnemolog.ledger.memories.recall import best_matches, in_reach
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.lineage import current_version
from mnemolog.processors.rules.outdating import OUTDATED
from mnemolog.projections.queries import context as queries
from mnemolog.projections.queries.conditions import Condition, all_of, any_of, of_kind, saying_other_than
from mnemolog.projections.rows import MemoryRow, Status

DEFAULT_BUDGET = 8000
RECENT_MICROS = 7 * 24 * 3600 * 1_000_000
_MOST_ENDED = 5
_FEWEST_MATCHES, _MOST_MATCHES, _BUDGET_PER_MATCH = 20, 200, 400
# Room in the search for matches that do not hold, so that one search is usually enough.
_SPARE_MATCHES, _MOST_SEARCHES = 10, 4

_LIVE: tuple[Status, ...] = ("active", "needs_review", "needs_confirmation")
_ENDED: tuple[Status, ...] = ("superseded", "retracted", "expired")
_WITHHELD_AS = {"pending": "pending", "scheduled": "scheduled", "needs_confirmation": "unconfirmed"}


@dataclass(frozen=True, slots=True)
class Request:
    query: str
    scopes: Sequence[str]
    subjects: Sequence[str]
    budget: int
    kinds: Sequence[str] = ()
    limit: int | None = None
    past: Past = NO_PAST


@dataclass(frozen=True, slots=True)
class Change:
    """A memory that no longer holds, when it ended if it has, and what to serve in its place."""

    memory: MemoryRow
    ended_at: int | None
    replacement: MemoryRow | None


@dataclass(slots=True)
class Material:
    read_scope: str
    overrides: Overrides
    instructions: list[MemoryRow] = field(default_factory=list)
    # Instructions that are not in force until a person looks at them.
    in_question: list[MemoryRow] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    # What the prompt has from memory files.
    loaded: list[Change] = field(default_factory=list)
    # Ids alone: a read that names an erased memory as one of its lines is refused.
    erased: list[str] = field(default_factory=list)
    matches: list[MemoryRow] = field(default_factory=list)
    # Those of the matches that may have changed an earlier one, newest first.
    later: list[MemoryRow] = field(default_factory=list)
    # For each match that is marked as possibly outdated, the later memory.
    outdaters: dict[MemoryRow, MemoryRow] = field(default_factory=dict)
    unconfirmed: list[MemoryRow] = field(default_factory=list)
    ended: list[Change] = field(default_factory=list)
    # By id, why each memory that applied or matched cannot be served.
    withheld: dict[str, str] = field(default_factory=dict)
    has_more_matches: bool = False


def gather(snapshot: Snapshot, request: Request) -> Material:
    return _Gatherer(snapshot, request).gather()


class _Gatherer:
    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._snapshot, self._request = snapshot, request
        self._scopes = snapshot.scopes(request.scopes)
        by_budget = max(request.budget // _BUDGET_PER_MATCH, _FEWEST_MATCHES)
        self._limit = min(request.limit or by_budget, _MOST_MATCHES)
        self._since = snapshot.now - RECENT_MICROS
        self._allowed = self._allowing((*_LIVE, *_ENDED, "pending", "scheduled"))
        self._reach = snapshot.view.reach(*self._scopes.each)
        self._directives: list[MemoryRow] = []
        if positions := queries.directives_in(snapshot.connection, snapshot.generation, self._reach):
            statement = queries.directives(snapshot.connection.dialect.name, self._allowed)
            self._directives = snapshot.state.memories.select(
                statement, positions=sorted(set(positions)), since=self._since
            )
        exceptions = [memory for memory in self._directives if memory.overrides and memory.phase == "live"]
        self._overrides = Overrides(snapshot, exceptions, self._scopes.paths)

    def gather(self) -> Material:
        material = Material(
            self._scopes.common_path, self._overrides, erased=self._request.past.erased(self._snapshot)
        )
        found = self._search()
        standing = self._standing(found)
        earlier = self._served_earlier()
        in_files = self._request.past.loaded
        loaded = [memory for memory in in_files if memory.phase != "erased"]
        material.erased += [m.id for m in in_files if m.phase == "erased" and m.id not in material.erased]
        changes = self._changes([*loaded, *earlier, *(m for m in (*standing, *found) if m.has_ended)])

        for memory in (*(memory for memory in standing if not memory.has_ended), *found):
            if not self._holds(memory):
                material.withheld[memory.id] = self._why_withheld(memory)
        for memory in standing:
            if self._holds(memory):
                material.instructions.append(memory)
            elif memory.phase == "live" and memory.id not in self._overrides.hidden:
                material.in_question.append(memory)

        said_elsewhere = {*material.in_question, *loaded}
        material.changed = [changes[memory.id] for memory in earlier if memory not in said_elsewhere]
        material.loaded = [changes[memory.id] for memory in loaded]
        told = {memory.id for memory in (*earlier, *loaded)}
        recent = {id: c for id, c in changes.items() if (c.ended_at or self._since) > self._since}
        material.ended = _one_a_line([change for id, change in recent.items() if id not in told])

        # Nothing but the old words may lead to a note that outdated them, however long ago that was.
        outdated = {id: change for id, change in changes.items() if change.memory.cause == OUTDATED}
        stand_ins = dict.fromkeys(self._stand_ins(found, recent | outdated))
        others = [memory for memory in stand_ins if not self._overrides.is_standing(memory)]
        self._choose_matches(material, [memory for memory in others if self._holds(memory)])
        material.unconfirmed = [
            memory
            for memory in others
            if memory.status == "needs_confirmation"
            or (memory.status == "needs_review" and (memory.overrides or memory.kind == "skill"))
        ]
        return material

    def _choose_matches(self, material: Material, holding: list[MemoryRow]) -> None:
        snapshot, limit, kinds = self._snapshot, self._limit, self._request.kinds
        allowed = self._allowing(["active"])
        if kinds:
            allowed = all_of(allowed, of_kind(kinds))
        distinct = once_each(holding)
        material.withheld |= {memory.id: "repeat" for memory in holding if memory not in distinct}
        found = outdaters(snapshot, [*material.instructions, *list(distinct)[:limit]], allowed)
        material.outdaters = {old: new for old, new in found.items() if self._is_plain_match(new)}
        ranked = paired(list(distinct), material.outdaters)

        own_scopes = [scope.path for scope in self._scopes.each if scope.is_complete and len(ranked) > limit]
        said = {_statement(memory): memory for memory in ranked}
        notes = (
            said.setdefault(_statement(n), n)
            for n in later_notes(snapshot, ranked[:limit], allowed, own_scopes)
        )
        judged = {*material.outdaters, *material.outdaters.values()}
        later = [note for note in dict.fromkeys(notes) if self._holds(note) and note not in judged]
        later = [note for note in later if not self._overrides.is_standing(note)][: limit // 2]
        # They take the places of the weakest matches.
        kept = {*[memory for memory in ranked if memory not in later][: limit - len(later)], *later}
        material.matches = [memory for memory in dict.fromkeys((*ranked, *later)) if memory in kept]
        material.later, material.has_more_matches = later, not kept.issuperset(ranked)

    def _allowing(self, statuses: Sequence[Status]) -> Condition:
        return in_reach(self._snapshot, self._scopes, statuses)

    def _holds(self, memory: MemoryRow) -> bool:
        return memory.status == "active" and memory.id not in self._overrides.hidden

    def _why_withheld(self, memory: MemoryRow) -> str:
        if memory.id in self._overrides.hidden:
            return "overridden"
        return _WITHHELD_AS.get(memory.status, "stale")

    @cached_property
    def _subjects(self) -> set[str]:
        return set(self._snapshot.subject_tokens(self._request.subjects))

    def _search(self) -> list[MemoryRow]:
        """Matches of any status, best first. Neither repeats nor those that do not hold crowd others out."""
        snapshot, size = self._snapshot, self._limit + _SPARE_MATCHES
        best = partial(best_matches, snapshot, self._reach, self._request.query)
        kinds = self._request.kinds
        wanted = narrowed(snapshot, kind=kinds, subject=None, tag=None, actor=None)
        # The search's statement is kept for as long as its condition is the very same one.
        found = best(all_of(self._allowed, wanted) if kinds else self._allowed, size)
        is_cut = len(found) == size
        for _ in range(_MOST_SEARCHES if is_cut else 0):
            said = {memory.gist or memory.text or "" for memory in found if self._is_plain_match(memory)}
            if len(said) > self._limit:
                break
            plain = all_of(
                self._allowing(["active"]), wanted, queries.IS_NOT_INSTRUCTION, saying_other_than(said)
            )
            found += (more := best(plain, size))
            if len(more) < size:
                break
        if self._request.subjects and self._subjects:
            about = [memory for memory in found if not self._subjects.isdisjoint(memory.subjects)]
            if is_cut and len(about) < self._limit // 2:
                theirs = any_of(*(snapshot.view.uses(token, leads=False) for token in self._subjects))
                allowed = all_of(self._allowing(["active"]), wanted, theirs)
                about += best(allowed, size)
            found = [*list(dict.fromkeys(about))[: self._limit // 2], *found]
        return list(dict.fromkeys(found))

    def _is_plain_match(self, memory: MemoryRow) -> bool:
        return self._holds(memory) and memory.kind != "instruction"

    def _standing(self, found: Sequence[MemoryRow]) -> list[MemoryRow]:
        """If not all fit, those for the whole read come first, and of those the ones that match."""
        matched = set(found)
        standing = [
            memory
            for memory in self._directives
            if self._overrides.is_standing(memory) and (memory.phase == "live" or memory.has_ended)
        ]
        paths = self._scopes.paths
        return sorted(
            standing, key=lambda m: (not any(p.startswith(m.scope) for p in paths), m not in matched)
        )

    def _stand_ins(self, found: Sequence[MemoryRow], recent: dict[str, Change]) -> Iterator[MemoryRow]:
        """A query in the old words still gets what has just replaced them, or what overrides them."""
        for memory in found:
            replacement = recent[memory.id].replacement if memory.id in recent else None
            if replacement and not self._is_in_read(replacement):
                replacement = None
            prevailing = self._overrides.prevailing(replacement or memory)
            yield prevailing
            yield from map(self._overrides.prevailing, self._overrides.narrower.get(prevailing.id, ()))

    def _is_in_read(self, memory: MemoryRow) -> bool:
        return self._scopes.reach(memory.scope)

    def _served_earlier(self) -> list[MemoryRow]:
        """What this reader was served in the session or decision, and is no longer to rely on."""
        snapshot, past = self._snapshot, self._request.past
        if not past.session and not past.decisions:
            return []
        ids = queries.served_and_changed(
            snapshot.connection, snapshot.view, past.session, past.decisions, self._overrides.hidden
        )
        return list(filter(snapshot.actor.sees, snapshot.rows(ids)))

    def _changes(self, rows: Sequence[MemoryRow]) -> dict[str, Change]:
        snapshot = self._snapshot
        ended = [memory for memory in rows if memory.has_ended]
        times = queries.ending_times(
            snapshot.connection, snapshot.generation, ended, snapshot.state.memories.unsaved_changes()
        )
        snapshot.state.memories.load_lines(memory.line for memory in ended)
        return {m.id: Change(m, times.get(m.position), self._replacement(m)) for m in rows}

    def _replacement(self, memory: MemoryRow) -> MemoryRow | None:
        current = current_version(self._snapshot.state, memory) if memory.has_ended else memory
        if current is None or not self._snapshot.actor.sees(current):
            return None
        current = self._overrides.prevailing(current)
        # An instruction from elsewhere does not apply here, and this read knows none of its exceptions.
        is_misplaced = current.kind == "instruction" and not self._is_in_read(current)
        return current if self._holds(current) and not is_misplaced else None


def _statement(memory: MemoryRow) -> tuple[object, ...]:
    """Equal for repeats. The same words about another person, or under another key, are not one."""
    return memory.gist or memory.text, frozenset(memory.subjects), memory.key, memory.overrides


def once_each(matches: Sequence[MemoryRow]) -> dict[MemoryRow, None]:
    """Of each statement, the most certain and then the latest repeat, in the place of the best."""
    repeats: dict[tuple[object, ...], list[MemoryRow]] = {}
    for memory in matches:
        repeats.setdefault(_statement(memory), []).append(memory)
    return dict.fromkeys(
        max(same, key=lambda m: (m.certainty, m.observed, m.position)) for same in repeats.values()
    )


def _one_a_line(changes: Sequence[Change]) -> list[Change]:
    """The latest ending of each memory that was corrected several times, latest first."""
    latest: dict[str, Change] = {}
    for change in sorted(changes, key=lambda c: (c.ended_at, c.memory.position), reverse=True):
        latest.setdefault(change.memory.line, change)
    return list(latest.values())[:_MOST_ENDED]
