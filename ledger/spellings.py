"""Names match as people mean them. The rules compare tokens, so the writer picks one spelling of each."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from mnemolog.events.text import as_meant, gist, normalized
from mnemolog.events.types import RESTRICTED, AliasesSet, Claim, Event, Selecting
from mnemolog.projections import contents
from mnemolog.storage.vault import Name

_SPELLED = frozenset({"subject", "subjects", "aliases", "condition"})


def standard(name: Name) -> Name:
    if name.kind == "text":
        scope, _, text = name.text.partition("\0")
        return Name("gist", f"{scope}\0{gist(text)}")
    return Name(name.kind, as_meant(name.text))


def standardised(event: type[Event], fields: dict[str, Any]) -> dict[str, Any]:
    """The fields to seal in place of a draft's own, or beside them. A request's content is of those typed."""
    changed: dict[str, Any] = {}
    typed: list[Name] = []
    for field in fields.keys() & _SPELLED:
        value = fields[field]
        names = value if isinstance(value, list) else [value]
        standards = list(dict.fromkeys(map(standard, names)))
        changed[field] = standards if isinstance(value, list) else standards[0]
        typed += (name for name in names if name not in standards)
    if issubclass(event, Claim):
        changed["gist"] = standard(fields["text"])
        if "scope" in fields and fields["scope"][0].text == RESTRICTED:
            changed["is_restricted"] = True
    elif typed and issubclass(event, Selecting | AliasesSet):
        changed["spellings"] = sorted(typed)
    return changed


def in_format_1(connection: Connection, generation: int, until: int) -> Iterator[Name]:
    """The names in events up to a position that were stored as typed, not in their standard spelling."""
    for position, typed in contents.scan(connection, generation):
        if position > until:
            return
        subjects = (typed.get("subject"), *typed.get("subjects", ()), *typed.get("aliases", ()))
        names = [Name("subject", normalized(subject)) for subject in subjects if subject]
        if condition := typed.get("end_condition"):
            names.append(Name("condition", normalized(condition)))
        if text := typed.get("text"):
            names.append(Name("text", normalized(f"{typed.get('scope', '')}\0{text.strip()}")))
        yield from (name for name in names if standard(name) != name)
