"""Checks many records before any is written, naming the place of the first that is wrong."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import orjson
from pydantic import PlainValidator, ValidationError

from mnemolog.claims import check_quote
from mnemolog.events import ids
from mnemolog.events.errors import Forbidden, Invalid, MnemologError
from mnemolog.inputs import Record, explain
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.claims import check_references
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.rows import ROOT
from mnemolog.refusals import error_for
from mnemolog.snapshot import Snapshot


def _listed(records: Any) -> list[Any]:
    if isinstance(records, str | bytes | Mapping) or not isinstance(records, Iterable):
        raise ValueError("must be a list of records")
    return list(records)


# Each is validated by the call itself, so that an error can name its place in the caller's terms.
Records = Annotated[
    Iterable[Mapping[str, Any] | Record],
    PlainValidator(_listed, json_schema_input_type=list[Record]),
]


class Batch:
    """Validated records, and the name of each one's place for error messages."""

    def __init__(
        self, records: Iterable[Mapping[str, Any] | Record], lines: Sequence[int] | None = None
    ) -> None:
        given = list(records)
        if lines is not None and len(lines) != len(given):
            raise Invalid("lines must have one number for each record")
        self._lines = lines
        self.records: list[Record] = []
        self.labelled: dict[str, int] = {}
        for index, raw in enumerate(given):
            with self.at(index):
                self._add(raw)

    def _add(self, raw: Mapping[str, Any] | Record) -> None:
        if not isinstance(raw, Mapping | Record):
            raise Invalid("must be an object with a text field")
        try:
            record = raw if isinstance(raw, Record) else Record.model_validate(dict(raw))
        except ValidationError as error:
            raise explain(error) from None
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
        return f"record {index + 1}" if self._lines is None else f"line {self._lines[index]}"

    @contextmanager
    def at(self, index: int) -> Iterator[None]:
        try:
            yield
        except (MnemologError, Refusal) as problem:
            error = error_for(problem.outcome) if isinstance(problem, Refusal) else problem
            raise type(error)(f"{self.place(index)}: {error}") from None

    def check(self, snapshot: Snapshot, indexes: Sequence[int]) -> None:
        """Find, before anything is written, what the fold would refuse."""
        state, actor = snapshot.state, snapshot.actor
        if actor.paused:
            raise Refusal(Reason.PAUSED)
        scopes = {record.scope for record in self.records}
        is_unrestricted = actor.writes(ROOT) and actor.reads_everything
        paths = {scope: ROOT if is_unrestricted else snapshot.scope(scope).path for scope in scopes}
        earlier = {label: self.records[index] for label, index in self.labelled.items()}
        state.memories.load(
            id for index in indexes for id in cited_by(self.records[index]) if id not in earlier
        )
        for index in indexes:
            record = self.records[index]
            with self.at(index):
                authority.require_write(actor, paths[record.scope])
                cited = cited_by(record)
                if not all(actor.reads(paths[earlier[label].scope]) for label in cited if label in earlier):
                    raise Forbidden("cites a record in a scope that this actor may not read")
                check_references(state, actor, [id for id in cited if id not in earlier], record.decision)
                check_quote(snapshot, record, earlier)

    def origins(self) -> list[str]:
        """A digest of each record that does not depend on its file, its line or its labels."""
        origins: list[str] = []
        seen: Counter[bytes] = Counter()
        for record in self.records:
            fields = {name: value for name, value in vars(record).items() if value and name != "ref"}
            fields.setdefault("kind", "report")
            for name in {"derived_from", "overrides"} & fields.keys():
                fields[name] = [
                    origins[self.labelled[id]] if id in self.labelled else id for id in fields[name]
                ]
            digest = hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).digest()
            seen[digest] += 1
            origins.append(f"{digest.hex()}.{seen[digest]}")
        return origins


def cited_by(record: Record) -> list[str]:
    return [*(record.derived_from or ()), *(record.overrides or ())]
