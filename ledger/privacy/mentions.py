"""Finds text in what users typed. The rules read no text, so the writer does this for them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mnemolog.events.text import caseless
from mnemolog.events.types import AliasesPayload
from mnemolog.ledger.drafts import name, scope_names
from mnemolog.ledger.memories.fields import DETAILS
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import subjects
from mnemolog.projections import contents
from mnemolog.projections.queries import history

_FREE_TEXT = ("text", "quote", "reason", "against", "query", "outcome", *DETAILS)
_LABELS = ("scope", "key", "source", "session", "tags", "subjects", "end_condition", "request_id")
# Letters and digits of the scripts that put spaces between words.
_WORD = "[0-9a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u058f]"


@dataclass(frozen=True, slots=True)
class Mentions:
    # Memories and decisions, with the name in their own fields or in a note about them.
    holders: list[str] = field(default_factory=list)
    # Tokens of the scopes that grants and policies name, and whose own names have it.
    scopes: list[str] = field(default_factory=list)
    actors: list[str] = field(default_factory=list)


def containing(snapshot: Snapshot, text: str) -> list[str]:
    """What has this in its free text, in any case. Labels have selectors of their own."""
    wanted = caseless(text)
    positions = [
        position
        for position, payload in contents.scan(snapshot.connection, snapshot.generation)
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


def mentions_of(snapshot: Snapshot, subject: str) -> Mentions:
    """Where any of a subject's names occurs as a whole word, in any field."""
    names = names_of(snapshot, subject)
    pattern = re.compile("|".join(map(_as_whole_word, names)))

    def is_mention(typed: str) -> bool:
        return pattern.search(caseless(typed)) is not None

    positions, scopes = [], set[str]()
    for position, payload in contents.scan(snapshot.connection, snapshot.generation):
        if _has(is_mention, [payload.get(name) for name in (*_FREE_TEXT, *_LABELS)]):
            positions.append(position)
        scopes.update(
            filter(is_mention, _strings([payload.get(name) for name in ("scope", "read", "write")]))
        )
    # The shortest prefix that has the name: whatever names a scope below it uses that token too.
    prefixes = {next(p for p in scope_names(scope) if is_mention(p.text)) for scope in scopes}
    scope_tokens = [
        token for token in snapshot.tokens(prefixes).values() if settings_using(snapshot, [token])
    ]
    actor_tokens = snapshot.tokens(name("actor", text) for text in names).values()
    actors = sorted(holder for token in actor_tokens for holder in snapshot.state.names.holders(token))
    return Mentions(_holders(snapshot, positions), sorted(scope_tokens), actors)


def settings_using(snapshot: Snapshot, tokens: Sequence[str]) -> list[str]:
    """The grants, policies and retention rules that name any of these scopes, as their holders."""
    holders = {holder for token in tokens for holder in snapshot.state.names.holders(token)}
    return sorted(holder for holder in holders if holder.startswith(("grants:", "policy:", "retention:")))


def _as_whole_word(text: str) -> str:
    text = caseless(text).strip()
    before = f"(?<!{_WORD})" if re.match(_WORD, text[0]) else ""
    after = f"(?!{_WORD})" if re.match(_WORD, text[-1]) else ""
    # "Ada Moss" is also written ada-moss, ada_moss and ada.moss.
    return before + r"[\s._-]+".join(map(re.escape, text.split())) + after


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
            yield from _strings(item)
    elif value is not None:
        yield str(value)
