"""Writing many records: all are checked first, then committed in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Conflict
from mnemolog.ledger.core import Progress, Store
from mnemolog.ledger.drafts import Draft, Earlier
from mnemolog.ledger.imports.history import settled_requests
from mnemolog.ledger.memories.batch import Batch, Records
from mnemolog.ledger.memories.claims import draft_claim
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.storage import vault
from mnemolog.storage.vault import Name


@operation(writes=True)
def remember_many(store: Store, records: Records, *, progress: Progress | None = None) -> list[Memory]:
    """Store records of `remember`'s fields, in order. A record's `ref` lets later ones cite it.

    Nothing is written unless all are valid. Repeating a call that was interrupted finishes it.
    """
    batch = Batch(records, usual_scope=store.own_scope)
    refs = {label: Earlier(index) for label, index in batch.labelled.items()}
    origins = batch.origins()
    drafts = []
    for index, record in enumerate(batch.records):
        with batch.at(index):
            draft = draft_claim(record, refs).checked_for_size()
            drafts.append(draft.identify(store.actor, record.request_id))
    with store.read() as snapshot:
        batch.check(snapshot, range(len(drafts)))
        _check_requests(snapshot, batch, drafts)
    if not drafts:
        return []

    made: list[Memory] = []
    with _resumable(store, origins) as call:
        for index, draft in enumerate(drafts):
            draft.request = draft.request or f"{call}{index:x}"
        outcomes = store.submit(drafts, progress, made)
    raise_if_refused(batch, range(len(drafts)), outcomes)
    if made:
        return made
    with store.read() as snapshot:
        return present(snapshot, snapshot.rows([outcome.subject or "" for outcome in outcomes]))


@contextmanager
def _resumable(store: Store, origins: list[str]) -> Iterator[str]:
    """A random token that these records get again until one call has seen them all answered."""
    call = Name("unfinished call", " ".join((store.actor, *origins)))
    with store.backend.database.writing() as connection:
        token = vault.tokenize(connection, store.space, [call])[call]
    yield token
    with store.backend.database.writing() as connection:
        vault.forget(connection, store.space, [token])


def _check_requests(snapshot: Snapshot, batch: Batch, drafts: Sequence[Draft]) -> None:
    """A request id that cannot be answered would otherwise stop the batch half-way."""
    identified = {
        index: (draft.request, draft.content)
        for index, draft in enumerate(drafts)
        if isinstance(draft.request, Name) and draft.content
    }
    settled = settled_requests(snapshot, (request for request, _ in identified.values()))
    contents = snapshot.tokens(content for _, content in identified.values())
    said: dict[Name, Name] = {}
    for index, (request, content) in identified.items():
        with batch.at(index):
            if said.setdefault(request, content) != content:
                raise Conflict("an earlier record has the same request_id and other content")
            if first := settled.get(request):
                if first.outcome.refused:
                    raise error_for(first.outcome)
                if memory := snapshot.state.memories.get(first.subject or ""):
                    snapshot.require_surviving(memory)
                if contents.get(content) != first.content:
                    raise Refusal(Reason.REQUEST_REUSED)


def raise_if_refused(batch: Batch, indexes: Sequence[int], outcomes: list[Outcome]) -> None:
    """After the checks, only a change made meanwhile can cause a refusal."""
    if outcomes and outcomes[-1].refused:
        error = error_for(outcomes[-1])
        place = batch.place(indexes[len(outcomes) - 1])
        raise type(error)(f"{place}: {error}. The {len(outcomes) - 1} records before it were written")
