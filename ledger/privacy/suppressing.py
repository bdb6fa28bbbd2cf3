"""Keeps an erased person from being written in again. The vault has only a keyed digest of each name."""

from collections.abc import Sequence

from mnemolog.events.types import Claim
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.privacy.wording import words_of
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.storage.vault import Name

_MOST_WORDS = 8
# Each says that some suppressed name has that many words, so that a write looks up no other length.
_LENGTHS = {Name("suppressed length", str(length)): length for length in range(1, _MOST_WORDS + 1)}
_SEARCHED = ("text", "subjects", "scope", "key", "tags", "source", "quote", "metadata")


def name_for(subject: str) -> Name:
    return _name(words_of(subject)[:_MOST_WORDS] or [subject])


def names_for(subjects: Sequence[str]) -> list[Name]:
    names = set(map(name_for, subjects))
    lengths = {len(name.text.split()) for name in names}
    return sorted(names) + [marker for marker, length in _LENGTHS.items() if length in lengths]


def flag(snapshot: Snapshot, drafts: Sequence[Draft]) -> None:
    """Mark each agent's claim that has a suppressed name, in any order, capitals or accents."""
    is_person = snapshot.actor.is_person
    claims = [draft for draft in drafts if issubclass(draft.event, Claim) and (draft.actor or not is_person)]
    if not claims or not (lengths := [_LENGTHS[marker] for marker in snapshot.tokens(_LENGTHS)]):
        return
    for draft in claims:
        fields = [words_of(_spelled(draft.payload[field])) for field in _SEARCHED if field in draft.payload]
        runs = {_name(words[at : at + n]) for words in fields for n in lengths for at in range(len(words))}
        if snapshot.tokens(runs):
            draft.fields["suppressed"] = True


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return _spelled([*value, *value.values()])
    return " ".join(map(_spelled, value)) if isinstance(value, list) else str(value)


def _name(words: Sequence[str]) -> Name:
    return Name("suppressed", " ".join(sorted(words)))
