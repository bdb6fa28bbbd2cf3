"""Checks many records before any is written, naming the place of the first that is wrong."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, PlainValidator, StrictBool, ValidationError

from mnemolog.events import ids
from mnemolog.events.errors import Forbidden, Invalid, MnemologError
from mnemolog.ledger.actors.credentials import paths_of
from mnemolog.ledger.drafts import Earlier, check_typed_size
from mnemolog.ledger.inputs import Id, Label, ScopePath, explain
from mnemolog.ledger.memories.claims import check_quote, draft_claim
from mnemolog.ledger.memories.fields import Record
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.claims import check_references
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.rows import ROOT, ActorRow

CITATIONS = ("derived_from", "overrides")


def _listed(records: Any) -> list[Any]:
    if isinstance(records, str | bytes | Mapping) or not isinstance(records, Iterable):
        raise ValueError("must be a list of records")
    return list(records)


# Each is validated by the call itself, so that an error can name its place in the caller's terms.
Records = Annotated[
    Iterable[Mapping[str, Any] | Record],
    PlainValidator(_listed, json_schema_input_type=list[Record]),
]


class Provenance(BaseModel):
    """Where an imported record comes from, and what has happened to it there."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # What an error calls it.
    place: Label
    # The same in every import of this record, however it has changed since.
    origin: Label
    # What it is known by whichever scope it is imported into, if its id is unique anywhere.
    unique_id: Label | None = None
    # The scope that it would have, had the import not put it below another.
    own_scope: ScopePath | None = None
    # Take it though it was erased where another import had put it.
    allow_erased_elsewhere: StrictBool = False
    # It was restricted by sources that do not come with it, so it goes below `restricted/unknown`.
    is_unguarded: bool = False
    # It rested on an inference that does not come with it, so a statement of fact is taken as an inference.
    is_guess: bool = False
    # The origin of a record that it took the place of.
    replaces: Label | None = None
    # The memory that it was exported from, which may be in this ledger.
    copy_of: Id | None = None
    # Its past versions, oldest first. They cite nothing.
    earlier: Sequence[Record] = ()
    # Only its text and `observed_at` are known, so what was imported of it keeps its other fields.
    partial: StrictBool = False
    # Its `observed_at` is when it changed, and its store restores nothing: an older copy undoes nothing.
    only_forward: StrictBool = False
    # Its origin is made of its words, so a change to it is no reason to undo one made in the ledger.
    known_by_words: StrictBool = False
    # A document's. While its origin is the same it is left alone, whatever its other fields.
    is_passage: StrictBool = False
    # The memory that it is a new wording of.
    rewords: Id | None = None
    # What its origin stood for has since been reworded, so it no longer stands for that.
    starts_afresh: StrictBool = False
    ended: Literal["retracted", "expired"] | None = None
    # It has ended, and is not to be written unless an earlier import brought it.
    only_if_held: StrictBool = False
    # An agent that an owner writes it as, and whether to approve it if that makes it wait.
    agent: Label | None = None
    approved: StrictBool = False
    # It rests on a record that an earlier call left out.
    cites_erased: StrictBool = False


class placed:
    """Start an error's message with where it is."""

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, problem: BaseException | None, traceback: object) -> None:
        error = error_for(problem.outcome) if isinstance(problem, Refusal) else problem
        if isinstance(error, MnemologError):
            raise type(error)(f"{self._place}: {error}") from None


class Batch:
    """Validated records, and the name of each one's place for error messages."""

    def __init__(
        self,
        records: Iterable[Mapping[str, Any] | Record],
        lines: Sequence[int] | None = None,
        provenance: Sequence[Provenance] | None = None,
        usual_scope: str | None = None,
    ) -> None:
        self._usual_scope = usual_scope
        given = list(records)
        if lines is not None and len(lines) != len(given):
            raise Invalid("lines must have one number for each record")
        if provenance is not None and len(provenance) != len(given):
            raise Invalid("provenance must have one entry for each record")
        self._lines, self._provenance = lines, provenance
        self.records: list[Record] = []
        self.labelled: dict[str, int] = {}
        for index, raw in enumerate(given):
            with self.at(index):
                self._add(raw)

    def _add(self, raw: Mapping[str, Any] | Record) -> None:
        record = as_record(raw)
        if self._usual_scope and not record.scope:
            record = record.model_copy(update={"scope": self._usual_scope})
        if _has_many_labels(record):  # Now, or a batch of such records would all be read first.
            check_typed_size(vars(record).values())
        for label in cited_by(record):
            if label not in self.labelled and not ids.is_well_formed(label):
                raise Invalid(f"cites {label!r}, which is neither the ref of an earlier record nor an id")
        if record.ref is not None:
            if record.ref in self.labelled:
                raise Invalid(
                    f"the ref {record.ref!r} is already used by {self.place(self.labelled[record.ref])}"
                )
            self.labelled[record.ref] = len(self.records)
        self.records.append(record)

    def place(self, index: int) -> str:
        if self._provenance is not None:
            return self._provenance[index].place
        return f"record {index + 1}" if self._lines is None else f"line {self._lines[index]}"

    def at(self, index: int) -> placed:
        return placed(self.place(index))

    def check(self, snapshot: Snapshot, indexes: Sequence[int], actor: ActorRow | None = None) -> None:
        """Find, before anything is written, what the fold would refuse."""
        state, actor = snapshot.state, actor or snapshot.actor
        if actor.paused:
            raise Refusal(Reason.PAUSED)
        scopes = list({self.records[index].scope for index in indexes})
        paths = dict.fromkeys(scopes, ROOT)
        if not (actor.writes(ROOT) and actor.reads_everything):
            found = paths_of(snapshot.connection, snapshot.space, scopes)
            paths = {scope: path for scope, (path, _) in zip(scopes, found, strict=True)}
        earlier = {label: self.records[index] for label, index in self.labelled.items()}
        state.memories.load(
            id for index in indexes for id in cited_by(self.records[index]) if id not in earlier
        )
        for index in indexes:
            record = self.records[index]
            with self.at(index):
                authority.require_write(actor, paths[record.scope])
                if not ((cited := cited_by(record)) or record.decision or record.quote):
                    continue
                if not all(actor.reads(paths[earlier[label].scope]) for label in cited if label in earlier):
                    raise Forbidden("cites a record in a scope that this actor may not read")
                check_references(state, actor, [id for id in cited if id not in earlier], record.decision)
                check_quote(snapshot, record, earlier)

    def origins(self) -> list[str]:
        """A digest of each record that does not depend on its file, its line or its labels."""
        origins: list[str] = []
        labelled: dict[str, str] = {}
        seen: Counter[str] = Counter()
        for record in self.records:
            digest = digest_of(vars(record), labelled)
            seen[digest] += 1
            origins.append(f"{digest}.{seen[digest]}")
            if record.ref is not None:
                labelled[record.ref] = origins[-1]
        return origins


def digest_of(record: Mapping[str, Any], origins: Mapping[str, str]) -> str:
    """Of what a record says. `origins` stands in for the labels that it cites."""
    fields = {name: value for name, value in record.items() if value and name != "ref"}
    fields.setdefault("kind", "report")
    for name in CITATIONS:
        if name in fields:
            fields[name] = [origins.get(label, label) for label in fields[name]]
    return hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()


def as_record(raw: object) -> Record:
    if type(raw) is not dict:
        if isinstance(raw, Record):
            return raw
        if not isinstance(raw, Mapping):
            raise Invalid("must be an object with a text field")
        raw = dict(raw)
    try:
        return Record.model_validate(raw)
    except ValidationError as error:
        raise explain(error) from None


def checked_alone(raw: Mapping[str, Any]) -> Record:
    """Every check that needs neither a ledger nor the records that this one cites."""
    record = as_record(raw)
    # Drafting is slow, and only these can be refused by it: the other fields' own limits keep a write small.
    if (
        record.valid_until
        or record.kind == "evidence"
        or record.decision
        or _has_many_labels(record)
        or len(record.text) > 10_000
    ):
        draft_claim(record, dict.fromkeys(cited_by(record), Earlier(0))).checked_for_size()
    return record


def _has_many_labels(record: Record) -> bool:
    return len(record.subjects or ()) + len(record.tags or ()) > 8


def cited_by(record: Record) -> list[str]:
    return [*(record.derived_from or ()), *(record.overrides or ())]
