"""Turns a reader's entry into the record that the ledger is given, and checks it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mnemolog.events import ids
from mnemolog.events.errors import Invalid
from mnemolog.events.types import RESTRICTED
from mnemolog.integrations.importing import dates
from mnemolog.integrations.importing.entries import UNIQUE_ANYWHERE, Entry, Options, Reader, agent_for
from mnemolog.ledger.memories.batch import CITATIONS, checked_alone

TIMES = ("observed_at", "valid_from", "valid_until", "review_after")
_LONGEST_LABEL = 200


@dataclass(slots=True)
class Prepared:
    record: dict[str, Any]
    # The fields of `Provenance`. An entry with no id has no origin yet.
    provenance: dict[str, Any]
    # What other entries may cite it by.
    ref: str | None
    id: str | None
    # Whom to write it as if a source of it is lost.
    agent_if_unsourced: str | None
    body: str | None = None
    own_heading: str | None = None

    @property
    def is_unnamed(self) -> bool:
        """Nothing but its words would tie an edited version to this one."""
        has_id = "origin" in self.provenance and not self.provenance.get("known_by_words")
        return not (has_id or "key" in self.record or "replaces" in self.provenance)


def with_times_read(entry: Entry, options: Options) -> list[dict[str, Any]]:
    """The fields of each of its versions, oldest first. A date that cannot be read needs the user."""
    versions = []
    for given in (*entry.earlier, entry.fields):
        fields = {name: value for name, value in given.items() if value is not None and value != ""}
        fields["text"] = given.get("text")
        for name in TIMES:
            if name in fields:
                try:
                    fields[name] = dates.parse(fields[name], options)
                except Invalid as error:
                    raise Invalid(f"{name} {error}") from None
        versions.append(fields)
    return versions


def prepare(entry: Entry, versions: list[dict[str, Any]], reader: Reader, options: Options) -> Prepared:
    own_scope = _scope(entry, None, versions[-1].get("scope") or "") if options.scope else None
    *earlier, record = (_record(fields, entry, options) for fields in versions)
    provenance: dict[str, Any] = {"place": entry.place.encode(errors="replace").decode()[-_LONGEST_LABEL:]}
    format = reader.ids or reader.name
    if entry.id is not None:
        provenance["origin"] = origin_of(entry.id, format, options.scope)
        if ids.is_well_formed(entry.id):
            provenance["copy_of"] = entry.id
        # An id with a line break or a NUL is made of a file's name, and of words or a number within it.
        if entry.id.isprintable() and UNIQUE_ANYWHERE.search(entry.id):
            provenance["unique_id"] = origin_of(entry.id, format, None)
    if own_scope is not None:
        provenance["own_scope"] = own_scope
    if entry.replaces is not None:
        provenance["replaces"] = origin_of(entry.replaces, entry.replaces_in or format, options.scope)
    if earlier:
        provenance["earlier"] = [without(past, *CITATIONS, "quote") for past in earlier]
    agent = _agent(entry, reader, options)
    described = {"ended": entry.ended, "partial": entry.partial, "agent": agent}
    described |= {"only_forward": entry.only_forward, "approved": entry.approved and not options.agent}
    described["needs_its_sources"] = entry.is_restricted
    described["is_guess_if_unsourced"] = entry.is_inferred
    described["known_by_words"] = entry.known_by_words
    described["is_passage"] = entry.is_passage
    described["only_if_held"] = entry.unless_held is not None
    described["allow_erased_elsewhere"] = options.allow_erased_elsewhere
    provenance |= {name: value for name, value in described.items() if value}
    ref, id = (None if name is None else _label(name) for name in (entry.ref, entry.id))
    return Prepared(
        record,
        provenance,
        ref,
        id,
        None if options.mine else agent or entry.agent,
        entry.body,
        entry.own_heading,
    )


def without(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _agent(entry: Entry, reader: Reader, options: Options) -> str | None:
    if options.agent or options.mine or entry.by_person:
        return options.agent
    return entry.agent or (agent_for(reader.name) if reader.is_store else None)


def origin_of(id: str, format: str, scope: str | None) -> str:
    return digest(f"{format}\0{scope or ''}\0{id}").hex()


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def whole(value: Any) -> Any:
    """A column of ids with a gap in it is often saved as 1.0, 2.0. A very large one has lost digits."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def _label(name: Any) -> Any:
    """What is not a name is left for the record's own check to refuse."""
    if type(name := whole(name)) not in (str, int):
        return name
    text = str(name).strip()
    return text if len(text) <= _LONGEST_LABEL else digest(text).hex()


def _scope(entry: Entry, below: str | None, own: Any) -> Any:
    """What is not text is left for the record's own check to refuse."""
    if not isinstance(own, str):
        return own
    readers = "+".join(sorted(set(entry.grants))).replace("%", "%25").replace("/", "%2F")
    return "/".join(filter(None, (readers and f"{RESTRICTED}/{readers}", below, own)))


def _record(fields: dict[str, Any], entry: Entry, options: Options) -> dict[str, Any]:
    if options.scope or entry.grants:
        fields["scope"] = _scope(entry, options.scope, fields.get("scope", ""))
    if entry.author and isinstance(metadata := fields.get("metadata", {}), Mapping):
        if metadata.get("author", entry.author) != entry.author:
            raise Invalid("author is both a field and in metadata, so one value would be lost")
        fields["metadata"] = {**metadata, "author": entry.author}
    for name in CITATIONS:
        if (cited := fields.get(name)) is not None:
            fields[name] = [_label(each) for each in (cited if isinstance(cited, list | tuple) else [cited])]
    return {name: value for name, value in vars(checked_alone(fields)).items() if value is not None}
