"""Writing many records: all are checked first, then committed in order."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from mnemolog.batch import Batch, Records, cited_by
from mnemolog.claims import draft_claim
from mnemolog.core import LedgerCore, Progress
from mnemolog.drafts import Draft, Earlier
from mnemolog.events import vault
from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.errors import Conflict
from mnemolog.events.vault import Name
from mnemolog.inputs import Position
from mnemolog.operations import operation
from mnemolog.presenting import present
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.rows import OutcomeRow
from mnemolog.refusals import error_for
from mnemolog.results import Imported, Memory
from mnemolog.snapshot import Snapshot


class Batches(LedgerCore):
    @operation(writes=True)
    def remember_many(self, records: Records, *, progress: Progress | None = None) -> list[Memory]:
        """Store records of `remember`'s fields, in order. A record's `ref` lets later ones cite it.

        Nothing is written unless all are valid. Repeating a call that was interrupted finishes it.
        """
        batch = Batch(records)
        refs = {label: Earlier(index) for label, index in batch.labelled.items()}
        origins = batch.origins()
        drafts = []
        for index, record in enumerate(batch.records):
            with batch.at(index):
                draft = draft_claim(record, refs).checked_for_size()
                drafts.append(draft.identify(self._actor, record.request_id))
        with self._read() as snapshot:
            batch.check(snapshot, range(len(drafts)))
            _check_requests(snapshot, batch, drafts)
        if not drafts:
            return []

        with self._resumable(origins) as call:
            for index, draft in enumerate(drafts):
                draft.fields.setdefault(
                    "request", hashlib.sha256(f"{call}.{index}".encode()).hexdigest()[:20]
                )
            outcomes = self._submit(drafts, progress)
        _raise_if_refused(batch, range(len(drafts)), outcomes)
        with self._read() as snapshot:
            return present(snapshot, snapshot.rows([outcome.subject or "" for outcome in outcomes]))

    @contextmanager
    def _resumable(self, origins: list[str]) -> Iterator[str]:
        """A random token that these records get again until one call has seen them all answered."""
        call = Name("unfinished call", " ".join((self._actor, *origins)))
        with self._backend.database.writing() as connection:
            token = vault.tokenize(connection, self._space, [call])[call]
        yield token
        with self._backend.database.writing() as connection:
            vault.forget(connection, self._space, [token])

    @operation(writes=True)
    def import_records(
        self, records: Records, *, lines: Sequence[Position] | None = None, progress: Progress | None = None
    ) -> Imported:
        """Like `remember_many`, but a record that was ever imported is skipped, even if since erased.

        `lines` gives each record's line in its file, for error messages.
        """
        batch = Batch(records, lines)
        requests = [Name("origin", f"{self._actor} {origin}") for origin in batch.origins()]
        drafts: dict[int, Draft] = {}
        refs: dict[str, Earlier | str] = {}
        erased: set[int] = set()
        with self._read() as snapshot:
            known = _settled(snapshot, requests)
            for index, (record, request) in enumerate(zip(batch.records, requests, strict=True)):
                first = known.get(request)
                memory = (
                    snapshot.state.memories.get(first.subject or "")
                    if first and not first.outcome.refused
                    else None
                )
                cites_erased = any(batch.labelled.get(label) in erased for label in cited_by(record))
                if memory.phase == "erased" if memory else cites_erased:
                    erased.add(index)
                    continue
                if record.ref is not None:
                    refs[record.ref] = memory.id if memory else Earlier(len(drafts))
                if memory is None:
                    with batch.at(index):
                        drafts[index] = draft_claim(record, refs).checked_for_size()
                    drafts[index].fields["request"] = request
            batch.check(snapshot, list(drafts))

        outcomes = self._submit(list(drafts.values()), progress)
        _raise_if_refused(batch, list(drafts), outcomes)
        added = [o.subject or "" for o in outcomes if o.code == ACCEPTED and o.repeats is None]
        with self._read() as snapshot:
            pending = (
                0 if snapshot.actor.is_person else sum(m.phase == "pending" for m in snapshot.rows(added))
            )
        unchanged = len(requests) - len(added) - len(erased)
        return Imported(added=len(added), unchanged=unchanged, erased=len(erased), pending=pending)


def _settled(snapshot: Snapshot, requests: Iterable[Name]) -> dict[Name, OutcomeRow]:
    """The first outcome of each request that has one. Their memories are fetched too."""
    tokens, outcomes = snapshot.tokens(requests), snapshot.state.outcomes
    outcomes.load_requests(tokens.values())
    settled = {request: first for request, token in tokens.items() if (first := outcomes.of_request(token))}
    snapshot.state.memories.load(first.subject or "" for first in settled.values())
    return settled


def _check_requests(snapshot: Snapshot, batch: Batch, drafts: Sequence[Draft]) -> None:
    """A request id that cannot be answered would otherwise stop the batch half-way."""
    identified = {index: draft.fields for index, draft in enumerate(drafts) if "request" in draft.fields}
    settled = _settled(snapshot, (fields["request"] for fields in identified.values()))
    contents = snapshot.tokens(fields["content"] for fields in identified.values())
    said: dict[Name, Name] = {}
    for index, fields in identified.items():
        with batch.at(index):
            if said.setdefault(fields["request"], fields["content"]) != fields["content"]:
                raise Conflict("an earlier record has the same request_id and other content")
            if first := settled.get(fields["request"]):
                if first.outcome.refused:
                    raise error_for(first.outcome)
                if memory := snapshot.state.memories.get(first.subject or ""):
                    snapshot.require_surviving(memory)
                if contents.get(fields["content"]) != first.content:
                    raise Refusal(Reason.REQUEST_REUSED)


def _raise_if_refused(batch: Batch, indexes: Sequence[int], outcomes: list[Outcome]) -> None:
    """After the checks, only a change made meanwhile can cause a refusal."""
    if outcomes and outcomes[-1].refused:
        error = error_for(outcomes[-1])
        place = batch.place(indexes[len(outcomes) - 1])
        raise type(error)(f"{place}: {error}. The {len(outcomes) - 1} records before it were written")
