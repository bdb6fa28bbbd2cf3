"""Works out what an erasure takes, and what it leaves for a person to decide."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from mnemolog.events.errors import Invalid, NotFound
from mnemolog.events.ids import ACTOR, DECISION, MEMORY, is_a
from mnemolog.events.types import ClaimPayload
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import checked_id
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.privacy import erasure_report, mentions, origins, sessions
from mnemolog.ledger.privacy.picking import Selectors
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.privacy.undecided import Undecided
from mnemolog.ledger.privacy.wording import Wording
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority, cases, selection, subjects
from mnemolog.processors.rules.erasure import may_erase
from mnemolog.processors.rules.selection import Reach
from mnemolog.projections.queries import judging
from mnemolog.projections.queries.judging import Cursor
from mnemolog.projections.rows import CaseRow, MemoryRow

_REPEATS = "may repeat something that goes"


@dataclass(frozen=True, slots=True)
class Request:
    selectors: Selectors
    matching: str | None = None
    all_versions: bool = True
    include_possible: bool = False
    take: Sequence[str] = ()
    keep: Sequence[str] = ()
    keep_decisions: bool = False
    # The targets of an agent's request. Nothing else is taken, since the approver was shown nothing else.
    approved: Sequence[str] | None = None

    @property
    def is_exact(self) -> bool:
        return bool(self.matching) or (self.selectors.ids is not None and not self.all_versions)

    @property
    def is_whole_subject(self) -> bool:
        selectors = self.selectors
        return bool(selectors.subject) and selectors.ids is None and not (self.matching or selectors.using)


@dataclass(frozen=True, slots=True)
class Plan:
    report: Erasure
    position: int
    reached: Reach
    # What the selectors pick, and what goes besides. Their derivatives are in neither.
    matches: list[str]
    extra: list[str]
    # Whose names go.
    actors: list[str]
    # With what the caller may not see.
    undecided: list[str]
    naming: list[str]
    sessions: list[str]
    is_direct: bool
    is_searched: bool
    wording: Wording | None


def may_search(snapshot: Snapshot) -> bool:
    """Whether the reader may learn that something beyond its grants concerns a request."""
    return subjects.knows_aliases(snapshot.actor)


@contextmanager
def planned(store: Store, request: Request) -> Iterator[tuple[Snapshot, Plan]]:
    """A note that waits to be judged has no link to its sources yet, so it is judged here, unrecorded."""
    with store.read() as read:
        snapshot = read.as_stored()  # Text that is past its retention may have derivatives that stay.
        if not snapshot.position:
            raise NotFound(f"the space {store.space_name!r} has never held anything: check its name")
        planner = _Planner(snapshot, request, {})
        if not (waiting := planner.unjudged()):
            yield snapshot, planner.plan()
            return
    processor = store.backend.processor(store.space)
    drawn_on: dict[str, set[str]] = {note.id: set() for note in waiting}
    for note in waiting:
        for found in processor.preview(Cursor(note.position - 1, 0), note.position):
            drawn_on[note.id].update(f.verdict.id for f in found if f.is_source and f.memory == note.id)
    with store.read() as read:
        snapshot = read.as_stored()
        yield snapshot, _Planner(snapshot, request, drawn_on).plan()


class _Planner:
    def __init__(self, snapshot: Snapshot, request: Request, drawn_on: Mapping[str, set[str]]) -> None:
        self._snapshot, self._state, self._request, self._drawn_on = (
            snapshot,
            snapshot.state,
            request,
            drawn_on,
        )
        selectors, subject = request.selectors, request.selectors.subject
        if request.keep_decisions:
            authority.require_officer(self._state, snapshot.actor)
        self._keep = set(map(checked_id, request.keep))
        if both := self._keep.intersection(map(checked_id, request.take)):
            raise Invalid(f"{min(both)} cannot be in both take and keep")

        exact = None
        if request.matching:
            labelled = replace(selectors, ids=None, subject=None).match(snapshot) if selectors.using else None
            exact = mentions.containing(snapshot, request.matching, labelled)
        if selectors.ids is not None and not request.all_versions:
            exact = list(set(selectors.ids).intersection(selectors.ids if exact is None else exact))
        self._matching = selectors.match(snapshot, exact)
        self._matches = self._erasable(self._matching) if request.approved is None else list(request.approved)
        self._wording = Wording(mentions.names_of(snapshot, subject)) if subject else None
        self._found = mentions.search(snapshot, subject) if subject else mentions.Mentions()
        self._mentions, self._near = (
            self._within(ids, exact) for ids in (self._found.exact, self._found.near)
        )
        self._cases = self._open_cases()
        self._kept = self._keep.union(*(case.kept for case in self._cases)).difference(request.take)

        self._why = dict.fromkeys(self._matches, "matches")
        self._messages: dict[str, str] = {}
        if request.approved is None:
            self._pick_more()
        self._reached = self._reach()

    def _erasable(self, ids: Collection[str]) -> list[str]:
        return selection.erasable(self._state, self._snapshot.actor, ids)

    def _reach(self) -> Reach:
        return selection.reach(self._state, self._why, keep_decisions=self._request.keep_decisions)

    def _add(self, ids: Collection[str], why: str) -> bool:
        fresh = [id for id in self._erasable(ids) if id not in self._why and id not in self._kept]
        self._why |= dict.fromkeys(fresh, why)
        return bool(fresh)

    def _within(self, found: Mapping[str, str], exact: list[str] | None) -> list[str]:
        """Those that the other selectors match."""
        among = list(found if exact is None else set(found).intersection(exact))
        return replace(self._request.selectors, subject=None).match(self._snapshot, among) if among else []

    def _open_cases(self) -> list[CaseRow]:
        request, selectors, actor = self._request, self._request.selectors, self._snapshot.actor
        if not self._state.cases.current or (request.is_exact and selectors.ids is None):
            return []
        names = self._snapshot.subject_tokens([selectors.subject]) if selectors.subject else []
        tokens = self._snapshot.tokens(selectors.using).values()
        if len(tokens) < len(selectors.using) or (selectors.subject and not names):
            return []
        asked = cases.selectors_of(selectors.ids, tokens, request.is_exact)
        return cases.open_for(self._state, actor, subjects.known_to(self._state, actor, names), asked)

    def _pick_more(self) -> None:
        request, snapshot = self._request, self._snapshot
        matched = selection.exactly(self._state, self._matches).memories
        if request.is_whole_subject:
            self._add(origins.untagged_versions(snapshot, matched), "is a version of the same record")
        self._add(request.take, "was taken")
        if request.include_possible:
            self._add(self._nobody_elses(self._mentions), "mentions the subject")
        while self._follow():
            pass
        if request.selectors.ids and request.all_versions:
            messages = origins.messages_behind(snapshot, matched)
            self._messages = dict.fromkeys(
                messages, "is the message that it came from, and others rest on it"
            )
            going = self._reach().memories
            unshared = [id for id in messages if origins.takes_no_more(snapshot, id, going, messages)]
            self._add(unshared, "is the message that it came from")

    def _follow(self) -> bool:
        """Take one more round of what draws on all that goes so far, without citing it."""
        if not (self._drawn_on or self._request.include_possible):
            return False
        going = self._reach().memories
        ids = {memory.id for memory in going}
        has_grown = False
        for note, sources in self._drawn_on.items():
            if note not in ids and (source := min(sources & ids, default=None)):
                has_grown |= self._add([note], f"is inferred to derive from {source}")
        if self._request.include_possible:
            possible = erasure_report.possible_copies(self._snapshot, going)
            has_grown |= self._add(self._nobody_elses(possible), _REPEATS)
        return has_grown

    def _nobody_elses(self, ids: Collection[str]) -> list[str]:
        """Only a person's `take` erases what is tagged with other subjects alone."""
        if not (wording := self._wording):
            return list(ids)
        tagged = [memory for memory in selection.exactly(self._state, ids).memories if memory.subjects]
        payloads = self._snapshot.payloads(memory.position for memory in tagged)
        others = {
            memory.id
            for memory in tagged
            if not any(map(wording.is_own, payloads.at(memory.position, ClaimPayload).subjects or ()))
        }
        return [id for id in ids if id not in others]

    def _notes(self) -> list[MemoryRow]:
        possible = consequences.possible_derivatives(self._snapshot, self._reached.memories)
        return [note for note in possible if note.phase != "erased" and note.decision]

    def _is_judged_in(self, note: MemoryRow) -> bool:
        return authority.judging_in(self._state, note.scope) != "off"

    def unjudged(self) -> list[MemoryRow]:
        if not (notes := [note for note in self._notes() if self._is_judged_in(note)]):
            return []
        cursor = judging.cursor(self._snapshot.connection, self._snapshot.space.number, self._state.head)
        return [note for note in notes if not cursor.floor < note.position <= cursor.position]

    def _listed(self, going: set[str]) -> dict[str, str]:
        """All that a person must decide, or has, with why."""
        request, found = self._request, self._found
        listed = {id: "was found by an earlier pass" for case in self._cases for id in case.undecided}
        listed |= dict.fromkeys(self._matching, "matches") | self._messages
        for note in self.unjudged():
            if note.id not in self._drawn_on or self._drawn_on[note.id] & going:
                listed[note.id] = _REPEATS
        if request.is_whole_subject:
            listed |= {note.id: _REPEATS for note in self._notes() if not self._is_judged_in(note)}
            listed |= dict.fromkeys(found.others, "has the subject's name")
        if request.selectors.subject and not request.is_exact:
            listed |= {id: found.near[id] for id in self._near} | {
                id: found.exact[id] for id in self._mentions
            }
        return {id: listed[id] for id in cases.surviving(self._state, listed) if id not in going}

    def plan(self) -> Plan:
        snapshot, request, reached = self._snapshot, self._request, self._reached
        actor, going = snapshot.actor, set(reached.ids)
        actors = [id for id in request.take if is_a(ACTOR, id) and id in self._found.others]
        if actors:
            authority.require_officer(self._state, actor)
        listed = self._listed(going)
        report = erasure_report.preview(snapshot, reached, self._why)
        self._check_choices(going, listed, report)

        # An agent that reads only part of the space is told nothing that depends on the rest.
        is_told = may_search(snapshot)
        pending = [id for id in listed if id not in self._kept and id not in actors]
        left = Undecided(snapshot, pending if is_told else self._erasable(pending))
        naming = self._found.scopes if request.is_whole_subject and is_told else []
        named_by = erasure_report.still_named_by(snapshot, naming, left.settings)
        is_direct = may_erase(self._state, actor, self._why, reached)
        is_partial = not is_told and request.selectors.ids is None and not self._reads_scope()
        to_clear = sessions.holding(snapshot, reached) if is_direct else []
        is_in_session = self._wording and is_told and any(map(self._wording.is_in, to_clear))
        still_open = set(left.visible)
        staying = set(self._erasable({*self._mentions, *self._near} - going))
        shown = {
            "mentions": [id for id in self._mentions if id in staying],
            "near_mentions": [id for id in self._near if id in staying],
            "undecided": left.visible,
            "why_listed": {id: why for id, why in listed.items() if id in still_open},
            "kept": Undecided(snapshot, cases.surviving(self._state, self._kept - going)).visible,
            "named_actors": left.actors,
            "actors": actors,
            "still_named_by": named_by,
            "unfinished": [
                *([] if is_direct else ["a person must approve it"]),
                *([erasure_report.PARTLY_KNOWN] if is_partial else []),
                *left.reasons(),
                *report.unfinished,
                *erasure_report.on_settings(named_by),
                *([erasure_report.NAMED_BY_SESSION] if is_in_session else []),
            ],
        }
        return Plan(
            report=report.model_copy(update=shown),
            position=snapshot.position,
            reached=reached,
            matches=self._matches,
            extra=[id for id, why in self._why.items() if why != "matches"],
            actors=actors,
            undecided=pending,
            naming=naming,
            sessions=to_clear,
            is_direct=is_direct,
            is_searched=is_told or not request.is_whole_subject,
            wording=self._wording,
        )

    def _reads_scope(self) -> bool:
        scope = self._snapshot.scope(self._request.selectors.scope)
        return scope.is_complete and scope.path in self._snapshot.actor.read

    def _check_choices(self, going: set[str], listed: Collection[str], report: Erasure) -> None:
        request, snapshot = self._request, self._snapshot
        chosen = [*request.take, *request.keep]
        own = [id for id in chosen if is_a(MEMORY, id) or is_a(DECISION, id)]
        selection.check_named(self._state, snapshot.actor, own)
        for id in set(chosen).difference(own):
            if not (id in listed and snapshot.actor.is_officer) and cases.surviving(self._state, [id]):
                raise Invalid(f"{id} is not among what this erasure leaves undecided")
            if id in listed and id in request.take and not is_a(ACTOR, id):
                raise Invalid(f"{id} is a setting, so it can be kept or removed, but not taken")
        for id in going.intersection(request.keep):
            raise Invalid(f"{id} cannot be kept, because it {report.why.get(id, 'goes')}")
