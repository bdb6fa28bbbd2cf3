"""Finds text in what users typed. The rules read no text, so the writer does this for them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from mnemolog.events.ids import ACTOR, CONSUMER, DECISION, HOLD, MEMORY, is_a
from mnemolog.events.sealing import Payload
from mnemolog.events.text import caseless
from mnemolog.events.types import AliasesPayload
from mnemolog.ledger.drafts import scope_names
from mnemolog.ledger.memories.fields import DETAILS
from mnemolog.ledger.privacy.wording import Wording, words_of
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import cases, selection, subjects
from mnemolog.projections import contents
from mnemolog.projections.queries import history, listings, reach

_FREE_TEXT = ("text", "quote", "reason", "against", "query", "outcome", *DETAILS)
_SCOPES = ("scope", "scopes", "narrowed_to")
_LABELS = (*_SCOPES, "key", "source", "session", "tags", "subjects", "end_condition", "request_id")
# Of an actor, a consumer or a legal hold.
_SETTINGS = ("name", "subject", "tag")
# Between two values, so that no name is found half in each.
_APART = " ||| "

# The weakest first.
_REASONS = _SCOPE, _SURNAME, _SPELLS, _NAMES = (
    "is in a scope that holds only this subject",
    "has the surname",
    "has a name that may be the subject's",
    "mentions the subject",
)
_VERSION = "replaces or precedes a memory about the subject"


@dataclass(frozen=True, slots=True)
class Mentions:
    # Memories and decisions with a name in their own fields or in a note about them, each with why.
    exact: dict[str, str] = field(default_factory=dict)
    near: dict[str, str] = field(default_factory=dict)
    # Actors, legal holds and consumers whose own words have a name.
    others: list[str] = field(default_factory=list)
    # Tokens of the scopes that grants and policies name, and whose own names have it.
    scopes: list[str] = field(default_factory=list)


def containing(snapshot: Snapshot, text: str, among: Collection[str] | None = None) -> list[str]:
    """What has this in its free text, in any case. Labels have selectors of their own.

    With `among`, only what those memories and decisions keep is read.
    """
    wanted, connection, space = caseless(text), snapshot.connection, snapshot.generation
    if among is None:
        longest = sorted(re.findall("[a-z0-9]{1,100}", wanted), key=len)[-1:]
        payloads = contents.scan(connection, space, clues=longest)
    else:
        notes = (position for _, position in history.events_held_by(connection, space, among))
        payloads = contents.scan_at(
            connection, space, [*listings.positions_of(connection, space, among), *notes]
        )
    positions = [
        position
        for position, payload in payloads
        if _has(lambda typed: wanted in caseless(typed), [payload.get(name) for name in _FREE_TEXT])
    ]
    return _holders(snapshot, positions)


def names_of(snapshot: Snapshot, subject: str) -> list[str]:
    """The subject's name and its aliases."""
    tokens = snapshot.subject_tokens([subject]) if subjects.knows_aliases(snapshot.actor) else []
    positions = [aliases.position for aliases in subjects.aliases_of(snapshot.state, tokens)]
    stored = [snapshot.payload(position, AliasesPayload) for position in positions]
    names = (name for each in stored for name in (each.subject, *(each.aliases or ())) if name)
    return list(dict.fromkeys(names)) or [subject]


def search(snapshot: Snapshot, subject: str, after: int = 0) -> Mentions:
    """All that names a subject or may be about it, whatever the reader's grants, written after a position.

    Near mentions depend on whom else the space knows, so an agent that reads only a part gets none.
    """
    wording = Wording(names_of(snapshot, subject))
    is_thorough = subjects.knows_aliases(snapshot.actor)
    candidates: dict[int, Payload] = {}
    scopes, strangers, own_scopes = set[str](), set[str](), set[str]()
    is_own = cache(wording.is_own)
    # A stranger or a scope matters only if its name has a word of the subject's.
    for position, payload in contents.scan(snapshot.connection, snapshot.generation, clues=wording.clues):
        tagged = payload.get("subjects", ())
        strangers.update(others := [name for name in tagged if not is_own(name)])
        if "text" in payload and tagged and not others:
            own_scopes.add(payload.get("scope", ""))
        scopes.update(_strings([payload.get(name) for name in ("scope", "read", "write")]))
        if position > after:
            typed = _typed(payload, (*_FREE_TEXT, *_LABELS, *_SETTINGS))
            if wording.is_in(typed) or wording.is_near(typed) or wording.surnames_in(typed, is_label=True):
                candidates[position] = payload

    strangers = strangers if is_thorough else set()
    longer = [name for name in strangers if wording.is_in(name) and len(name.split()) > 1]
    shared_words = {word for name in strangers if not wording.is_near(name) for word in words_of(name)}
    found: defaultdict[str, list[int]] = defaultdict(list)
    for position, payload in candidates.items():
        text, labels = _typed(payload, _FREE_TEXT), _typed(payload, (*_LABELS, *_SETTINGS))
        surnames = wording.surnames_in(text, is_label=False) | wording.surnames_in(labels, is_label=True)
        if wording.is_in(f"{text}{_APART}{labels}", but_within=longer):
            found[_NAMES].append(position)
        elif wording.is_in(f"{text}{_APART}{labels}") or wording.is_near(f"{text}{_APART}{labels}"):
            found[_SPELLS].append(position)
        elif surnames - shared_words:
            found[_SURNAME].append(position)
    for scope in own_scopes - {""} if is_thorough else ():
        found[_SCOPE] += (at for at in _untagged_if_theirs(snapshot, scope, is_own) if at > after)

    why = {id: reason for reason in _REASONS for id in _holders(snapshot, found[reason])}
    if not after:
        why = dict.fromkeys(_other_versions(snapshot, subject), _VERSION) | why
    listed = {id: reason for id, reason in why.items() if is_a(MEMORY, id) or is_a(DECISION, id)}
    return Mentions(
        exact={id: reason for id, reason in listed.items() if reason == _NAMES},
        near={id: reason for id, reason in listed.items() if reason != _NAMES and is_thorough},
        others=sorted(id for id in why if any(is_a(kind, id) for kind in (ACTOR, HOLD, CONSUMER))),
        scopes=_settings_naming(snapshot, wording, scopes),
    )


def _untagged_if_theirs(snapshot: Snapshot, scope: str, is_own: Callable[[str], bool]) -> list[int]:
    """The memories with no subject in a scope and below it, unless any there is about someone else."""
    connection, space, untagged = snapshot.connection, snapshot.generation, []
    if not (known := snapshot.scope(scope)).is_complete:
        return []
    for position, payload in contents.scan_at(connection, space, reach.below(connection, space, known.path)):
        if not all(map(is_own, tagged := payload.get("subjects", ()))):
            return []
        if not tagged:
            untagged.append(position)
    return untagged


def _other_versions(snapshot: Snapshot, subject: str) -> list[str]:
    """What names nobody, and is a version of a memory tagged with the subject or is found to outdate one."""
    state = snapshot.state
    tokens = subjects.known_to(state, snapshot.actor, snapshot.subject_tokens([subject]))
    tagged = selection.exactly(state, selection.matching(state, None, tokens, ())).memories
    versions = state.memories.every_version({memory.line for memory in tagged})
    versions += selection.exactly(state, [id for memory in tagged for id in memory.outdated_by]).memories
    return [version.id for version in versions if not version.subjects]


def _settings_naming(snapshot: Snapshot, wording: Wording, scopes: set[str]) -> list[str]:
    def has_name(scope: str) -> bool:
        return wording.is_in(scope) or wording.is_near(scope)

    # The shortest prefix that has the name: whatever names a scope below it uses that token too.
    prefixes = {next(p for p in scope_names(scope) if has_name(p.text)) for scope in filter(has_name, scopes)}
    tokens = snapshot.tokens(prefixes).values()
    return sorted(token for token in tokens if cases.settings_using(snapshot.state, [token]))


def _typed(payload: Payload, fields: Sequence[str]) -> str:
    return _APART.join(_strings([payload[name] for name in fields if name in payload]))


def _holders(snapshot: Snapshot, positions: list[int]) -> list[str]:
    noted = history.holders_of(snapshot.connection, snapshot.generation, positions)
    own = snapshot.state.memories.at_positions(positions)
    return [*(memory.id for memory in own), *noted]


def _has(test: Callable[[str], bool], value: Any) -> bool:
    return any(map(test, _strings(value)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _strings([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            if type(item) is str:
                yield item
            elif item is not None:
                yield from _strings(item)
    elif value is not None:
        yield str(value)
