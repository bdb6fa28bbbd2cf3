"""Whom a space knows. The vault has only digests of names, so these come from the memories and aliases."""

from collections import defaultdict
from collections.abc import Sequence

from mnemolog.events.text import as_meant
from mnemolog.events.types import AliasesPayload, ClaimPayload
from mnemolog.ledger.privacy.results import KnownSubject
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection, subjects
from mnemolog.projections import contents


def known_subjects(snapshot: Snapshot) -> list[KnownSubject]:
    """By name. A reader of part of the space gets those who have a memory in that part."""
    aliases: list[list[str]] = []
    tagged: dict[int, tuple[list[str], str]] = {}
    withheld = set(snapshot.state.names.released_events.values())
    for position, payload in contents.scan(snapshot.connection, snapshot.generation):
        if "aliases" in payload and subjects.knows_aliases(snapshot.actor):
            aliases.append([payload["subject"], *payload["aliases"]])
        elif "text" in payload and "subjects" in payload and position not in withheld:
            tagged[position] = payload["subjects"], payload.get("scope", "")
    if not snapshot.actor.reads_everything:
        tagged = {
            m.position: tagged[m.position] for m in snapshot.at_positions([*tagged]) if snapshot.actor.sees(m)
        }

    names = {as_meant(name): each for each in aliases for name in each}
    scopes: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    if snapshot.actor.reads_everything:
        scopes.update((tuple(each), []) for each in aliases)
    for about, scope in tagged.values():
        for each in {tuple(names.setdefault(as_meant(name), [name])) for name in about}:
            scopes[each].append(scope)
    known = (
        KnownSubject(subject=first, aliases=others, memories=len(found), scopes=sorted(set(found)))
        for (first, *others), found in scopes.items()
    )
    return sorted(known, key=lambda each: each.subject.casefold())


def name_of(snapshot: Snapshot, tokens: Sequence[str]) -> str | None:
    """The name that a subject's tokens stand for, if an alias or a memory that the reader sees has it."""
    state = snapshot.state
    for aliases in subjects.aliases_of(state, tokens):
        return snapshot.payload(aliases.position, AliasesPayload).subject
    tagged = selection.exactly(state, selection.matching(state, None, tokens, ())).memories
    for memory in filter(snapshot.actor.sees, tagged):
        for name in snapshot.payload(memory.position, ClaimPayload).subjects or ():
            if not set(tokens).isdisjoint(snapshot.subject_tokens([name])):
                return name
    return None
