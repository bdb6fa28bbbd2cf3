"""Writing many records: all are checked first, then committed in order."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import cast

from pydantic import StrictBool

from mnemolog.batch import Batch, Provenance, Records
from mnemolog.calls.actors import Actors
from mnemolog.claims import draft_claim
from mnemolog.core import LedgerCore, Progress
from mnemolog.drafts import Draft, Earlier
from mnemolog.events import vault
from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Conflict
from mnemolog.events.vault import Name
from mnemolog.import_history import settled_requests
from mnemolog.import_marks import leave_marks
from mnemolog.import_plan import ImportPlan
from mnemolog.import_results import ImportedRecords
from mnemolog.inputs import Position
from mnemolog.operations import operation
from mnemolog.presenting import present
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.refusals import error_for
from mnemolog.results import Memory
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
        self,
        records: Records,
        *,
        lines: Sequence[Position] | None = None,
        provenance: Sequence[Provenance] | None = None,
        dry_run: StrictBool = False,
        progress: Progress | None = None,
    ) -> ImportedRecords:
        """Like `remember_many`, but a record that was ever imported is skipped, even if since erased.

        `lines` gives each record's line in its file, for error messages. With a `provenance` for each,
        a record that has changed since it was imported becomes a correction.
        """
        batch = Batch(records, lines, provenance)
        with self._read() as snapshot:
            plan = ImportPlan(snapshot, batch, provenance)
        if dry_run:
            return plan.report()

        if absent := plan.absent_agents():
            for name in absent:
                with suppress(Conflict):  # Another import has just added it.
                    cast(Actors, self).add_actor(name)
            with self._read() as snapshot:
                plan = ImportPlan(snapshot, batch, provenance)
        # An event that names an agent cannot carry the owner's credential, which has been checked.
        writer = LedgerCore(self._backend, self._space, self._actor) if plan.has_agents else self
        while True:
            with self._read() as snapshot:
                writes = plan.next_writes(snapshot)
            if not writes:
                break
            outcomes = writer._submit([write.draft for write in writes], progress)
            _raise_if_refused(batch, [write.step for write in writes], outcomes)
            plan.record(writes, outcomes)
        if plan.unmarked:
            with self._backend.database.writing() as connection:
                leave_marks(connection, self._space, plan.unmarked)
        return plan.report()


def _check_requests(snapshot: Snapshot, batch: Batch, drafts: Sequence[Draft]) -> None:
    """A request id that cannot be answered would otherwise stop the batch half-way."""
    identified = {index: draft.fields for index, draft in enumerate(drafts) if "request" in draft.fields}
    settled = settled_requests(snapshot, (fields["request"] for fields in identified.values()))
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
