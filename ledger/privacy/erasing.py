"""Erasure: destroying the keys, names and plain copies of memories and of all that rests on them."""

from dataclasses import astuple, replace
from typing import NamedTuple

from pydantic import StrictBool

from mnemolog.events.errors import Invalid
from mnemolog.events.ids import OWNER
from mnemolog.events.types import ErasureRequested
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, Earlier, checked_id
from mnemolog.ledger.inputs import Id, Label, Limit, ManyIds, Note, Position, ScopePath
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy import erasure_report, mentions
from mnemolog.ledger.privacy.picking import Selectors
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority, selection
from mnemolog.processors.rules.erasure import may_erase
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.subjects import knows_aliases
from mnemolog.projections.queries import history
from mnemolog.storage.vault import Name

# Keeps each event of a large erasure within one record.
_IDS_PER_EVENT = 20_000


class _Part(NamedTuple):
    """What one event of an erasure selects."""

    ids: list[str] | None = None
    subject: Name | None = None
    using: list[Name] | None = None
    among: list[str] | None = None
    actor_name: str | None = None


@operation(writes=True)
def erase(
    store: Store,
    *,
    ids: ManyIds | None = None,
    subject: Label | None = None,
    source: Label | None = None,
    scope: ScopePath | None = None,
    tag: Label | None = None,
    session: Label | None = None,
    matching: Note | None = None,
    all_versions: StrictBool = True,
    include_possible: StrictBool = False,
    keep_decisions: StrictBool = False,
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Erasure:
    """Erase for good what matches every selector given, and all that derives from it.

    `ids` takes every version, unless `all_versions` is false; `matching` is text to find, in any
    case. `include_possible` also takes the result's `possible` and `mentions`. Decisions that saw
    any of it lose their query and outcome, unless an owner passes `keep_decisions`. An agent's
    call asks a person, and retracts its own memories meanwhile.
    """
    selectors = Selectors(ids, subject, source, scope, tag, session)
    if not (ids or subject or selectors.using or matching):
        raise Invalid("erase needs a selector: ids, subject, source, scope, tag, session or matching")

    with store.read() as served:
        snapshot = served.as_stored()  # What derives from overdue text must still go with it.
        if keep_decisions:
            authority.require_owner(snapshot.actor)
        exact = mentions.containing(snapshot, matching) if matching else None
        if ids is not None and not all_versions:
            exact = list(set(ids).intersection(ids if exact is None else exact))
        matches = selectors.match(snapshot, exact)
        named = mentions.mentions_of(snapshot, subject) if subject else mentions.Mentions()
        mentioning = replace(selectors, subject=None).match(snapshot, _both(named.holders, exact))

        why = dict.fromkeys(matches, "matches")
        if include_possible:
            why = dict.fromkeys(mentioning, "mentions the subject") | why
            _add_possible(snapshot, why)
        reached = selection.reach(snapshot.state, why, keep_decisions=keep_decisions)
        is_whole_subject = ids is None and exact is None and not selectors.using
        # An agent that reads only part of the space learns of settings by erasing, and not by asking.
        tells_of_settings = knows_aliases(snapshot.actor) or (bool(why) and not dry_run)
        naming = named.scopes if is_whole_subject and tells_of_settings else []
        going = set(reached.ids)
        named_by = erasure_report.still_named_by(snapshot, naming)
        is_direct = may_erase(snapshot.state, snapshot.actor, why, reached)
        plan = erasure_report.preview(snapshot, reached, why)
        plan = plan.model_copy(
            update={
                "mentions": [id for id in mentioning if id not in going],
                "named_actors": named.actors if snapshot.actor.role == "owner" else [],
                "still_named_by": named_by,
                "unfinished": [
                    *([] if is_direct else ["a person must approve it"]),
                    *plan.unfinished,
                    *(f"the subject is still named by {setting}" for setting in named_by),
                ],
            }
        )
        if dry_run:
            return plan
        # The fold checks this too, but by then an earlier part of a large erasure could be written.
        if plan.held_by and is_direct:
            raise Refusal(Reason.HELD, None, *plan.held_by)

    # The fold applies selectors afresh, so that a write which lands first is erased too.
    parts = _selecting(selectors) if exact is None else _exactly(matches)
    if extra := [id for id, reason in why.items() if reason != "matches"]:
        parts += _exactly(extra)
    asked = (astuple(selectors), matching, all_versions, include_possible, keep_decisions)
    done = _erase(store, parts, request_id, asked, keep_decisions, tuple(naming))
    # These are known only beforehand: the names that they depend on are gone now.
    known = {"mentions", "named_actors", "sessions"}
    why = {id: plan.why.get(id, "matches") for id in (*done.memories, *done.decisions)}
    return done.model_copy(update={"why": why, **{field: getattr(plan, field) for field in known}})


@operation(needs="owner", writes=True)
def erase_actor_name(store: Store, name: Label, *, request_id: Label | None = None) -> Erasure:
    """Erase an actor's name. Its id stays, with its grants and all that it wrote."""
    id = store.actor_id(name)
    if id == OWNER:
        raise Invalid("the built-in owner has no name to erase")
    return _erase(store, [_Part(actor_name=id)], request_id, id)


def _erase(
    store: Store,
    parts: list[_Part],
    request_id: str | None,
    asked: object,
    keep_decisions: bool | None = None,
    naming: tuple[str, ...] | None = None,
) -> Erasure:
    drafts = [
        Draft(
            ErasureRequested,
            None,
            **part._asdict(),
            keep_decisions=keep_decisions,
            naming=naming,
            continues=Earlier(0) if number else None,
            more=number + 1 < len(parts),
        ).identify(store.actor, request_id and request_id + "\0" * number, asked)
        for number, part in enumerate(parts)
    ]
    return store.finish_erasure(store.write(*drafts).subject or "")


@operation()
def erasure(store: Store, id: Id) -> Erasure:
    """An erasure as it stands now: whether it is complete, and if not, what it waits for."""
    with store.read() as snapshot:
        erasure_report.require_seen(snapshot, checked_id(id))
    return store.finish_erasure(id)


@operation(needs="owner")
def erasures(store: Store, *, before: Position | None = None, limit: Limit = 20) -> list[Erasure]:
    """The latest erasures, newest first. For more, pass the last one's position as `before`."""
    is_scrubbed = store.backend.scrub()
    with store.read() as snapshot:
        ids = history.latest_erasures(snapshot.connection, snapshot.generation, before, limit)
        return [erasure_report.describe_erasure(snapshot, id, is_scrubbed) for id in ids]


def _both(some: list[str], others: list[str] | None) -> list[str]:
    return some if others is None else list(set(some).intersection(others))


def _add_possible(snapshot: Snapshot, why: dict[str, str]) -> None:
    """Each possible copy can have copies of its own."""
    state, seen = snapshot.state, set[str]()
    frontier = list(why)
    while frontier:
        roots = selection.exactly(state, frontier).memories
        memories = [
            memory for memory in (*roots, *state.memories.descendants(roots)) if memory.id not in seen
        ]
        seen.update(memory.id for memory in memories)
        frontier = selection.erasable(
            state, snapshot.actor, erasure_report.possible_copies(snapshot, memories) - seen
        )
        why |= dict.fromkeys(frontier, "may repeat something that goes")


def _selecting(selectors: Selectors) -> list[_Part]:
    part = _Part(selectors.checked_ids, selectors.subject_name, selectors.using)
    return [part] if part.ids is None else [part._replace(ids=some) for some in _by_event(part.ids)]


def _exactly(ids: list[str]) -> list[_Part]:
    return [_Part(among=some) for some in _by_event(ids)]


def _by_event(ids: list[str]) -> list[list[str]]:
    return [ids[at : at + _IDS_PER_EVENT] for at in range(0, len(ids) or 1, _IDS_PER_EVENT)]
