"""The people whom memories are about: their aliases, their data, and legal holds."""

from pydantic import StrictBool

from mnemolog.events.errors import Invalid
from mnemolog.events.text import as_meant
from mnemolog.events.times import from_micros
from mnemolog.events.types import (
    AliasesPayload,
    AliasesSet,
    HoldLifted,
    HoldPayload,
    HoldPlaced,
    SubjectExported,
)
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, checked_id, name, names
from mnemolog.ledger.forensics.decisions import describe_one
from mnemolog.ledger.inputs import Id, Ids, Label, Labels, Limit, Note, Position, ScopePath
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy import directory, mentions
from mnemolog.ledger.privacy.picking import Selectors
from mnemolog.ledger.privacy.results import Hold, KnownSubject, LoggedExport, Subject, SubjectExport
from mnemolog.ledger.privacy.wording import words_of
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection
from mnemolog.processors.rules.subjects import known_as
from mnemolog.projections.queries import history
from mnemolog.projections.rows import HoldRow, MemoryRow


@operation(needs="person")
def subjects(store: Store, search: Label | None = None, *, limit: Limit = 100) -> list[KnownSubject]:
    """Whom the ledger knows, by name. `search` finds part of a name or alias, in any capitals or accents."""
    wanted = words_of(search or "")
    with store.read() as snapshot:
        known = directory.known_subjects(snapshot)

    def is_wanted(each: KnownSubject) -> bool:
        spelled = ("".join(words_of(name)) for name in (each.subject, *each.aliases))
        return any(all(word in name for word in wanted) for name in spelled)

    return [each for each in known if is_wanted(each)][:limit]


@operation(needs="privacy", writes=True)
def set_aliases(store: Store, subject: Label, aliases: Labels, *, request_id: Label | None = None) -> Subject:
    """Give a subject's other names, such as an address or a chat handle, in place of any it had.

    Filters, holds, exports and erasures by any of them then cover them all.
    """
    others = [alias for alias in aliases if as_meant(alias) != as_meant(subject)]
    typed = AliasesPayload(subject=subject, aliases=others)
    draft = Draft(AliasesSet, typed, subject=name("subject", subject), aliases=names("subject", others))
    store.write(draft.identify(store.actor, request_id))
    return Subject(subject=subject, aliases=others)


@operation(needs="privacy")
def aliases(store: Store, subject: Label) -> Subject:
    """A subject's names, found by any one of them."""
    with store.read() as snapshot:
        first, *others = mentions.names_of(snapshot, subject)
    return Subject(subject=first, aliases=others)


@operation(needs="person", writes=True)
def export_subject(store: Store, subject: Label) -> SubjectExport:
    """All that the caller may read about a subject, with where it came from and how it was used.

    The log records who exported it, and when.
    """
    store.write(Draft(SubjectExported, None, subject=name("subject", subject)))
    with store.read() as snapshot:
        state = snapshot.state
        tokens = known_as(state, snapshot.subject_tokens([subject]))
        tagged = selection.exactly(state, selection.matching(state, None, tokens, ()))
        derived = selection.reach(state, tagged.ids)
        found = mentions.search(snapshot, subject)
        mentioning, near = (selection.exactly(state, ids) for ids in (found.exact, found.near))
        sources = selection.exactly(
            state, {id for memory in tagged.memories for id in (*memory.cited, *memory.inferred)}
        )
        listed: set[MemoryRow] = set()

        def newly_listed(rows: list[MemoryRow]) -> list[Memory]:
            fresh = [row for row in rows if row not in listed and snapshot.actor.sees(row)]
            listed.update(fresh)
            return present(snapshot, fresh)

        decisions = {decision.id for decision in (*derived.decisions, *mentioning.decisions, *near.decisions)}
        spelled = mentions.names_of(snapshot, subject) if snapshot.actor.reads_everything else [subject]
        return SubjectExport(
            subject=spelled[0],
            aliases=spelled[1:],
            exported_at=from_micros(snapshot.now),
            position=snapshot.position,
            memories=newly_listed(tagged.memories),
            sources=newly_listed(sources.memories),
            derivatives=newly_listed(derived.memories),
            mentions=newly_listed(mentioning.memories),
            near_mentions=newly_listed(near.memories),
            decisions=[
                describe_one(snapshot, state.decisions[id])
                for id in consequences.visible_decisions(snapshot, decisions)
            ],
        )


@operation(needs="privacy")
def subject_exports(store: Store, *, before: Position | None = None, limit: Limit = 20) -> list[LoggedExport]:
    """Who exported a subject's data, and when, newest first."""
    with store.read() as snapshot:
        rows = history.latest_of_type(
            snapshot.connection, snapshot.generation, SubjectExported.tag, before, limit
        )
        actors = snapshot.actor_names(row.actor for row in rows)
        return [
            LoggedExport(
                id=row.id,
                position=row.position,
                exported_at=from_micros(row.at),
                actor=actors[row.actor or ""],
                subject=directory.name_of(snapshot, row.ids),
            )
            for row in rows
        ]


@operation(needs="privacy", writes=True)
def place_hold(
    store: Store,
    reason: Note,
    *,
    ids: Ids | None = None,
    subject: Label | None = None,
    source: Label | None = None,
    scope: ScopePath | None = None,
    tag: Label | None = None,
    session: Label | None = None,
    everything: StrictBool = False,
    request_id: Label | None = None,
) -> Hold:
    """Keep what matches every selector, now or later, from erasure and retention until this is lifted."""
    selectors = Selectors(ids or None, subject, source, scope or None, tag, session)
    if everything == bool(ids or subject or selectors.using):
        raise Invalid(
            "a hold needs either selectors (ids, subject, source, scope, tag, session) or everything"
        )
    typed = HoldPayload(
        reason=reason, subject=subject, source=source, scope=scope or None, tag=tag, session=session
    )
    draft = Draft(
        HoldPlaced,
        typed,
        ids=selectors.checked_ids,
        subject=selectors.subject_name,
        using=selectors.using,
    )
    id = store.write(draft.identify(store.actor, request_id)).subject or ""
    with store.read() as snapshot:
        return _describe_hold(snapshot, snapshot.state.holds[id])


@operation(needs="privacy", writes=True)
def lift_hold(store: Store, id: Id, *, request_id: Label | None = None) -> list[Hold]:
    """Lift a legal hold. Returns those that remain."""
    store.write(Draft(HoldLifted, None, target=checked_id(id)).identify(store.actor, request_id))
    return holds(store)


@operation(needs="privacy")
def holds(store: Store) -> list[Hold]:
    """The legal holds in force, oldest first."""
    with store.read() as snapshot:
        return [_describe_hold(snapshot, hold) for hold in snapshot.state.holds.oldest_first()]


def _describe_hold(snapshot: Snapshot, hold: HoldRow) -> Hold:
    return Hold(
        id=hold.id,
        placed_by=snapshot.actor_names([hold.actor])[hold.actor],
        placed_at=from_micros(hold.at),
        ids=list(hold.ids),
        **vars(snapshot.payload(hold.position, HoldPayload)),
    )
