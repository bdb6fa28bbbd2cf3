"""Signed statements that can be checked without the ledger."""

from mnemolog.events.errors import Conflict
from mnemolog.events.ids import ACTOR, is_a
from mnemolog.events.times import from_micros
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import checked_id
from mnemolog.ledger.inputs import Id
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy import erasure_report, quoting
from mnemolog.ledger.privacy.results import Certificate, Checkpoint, Erasure
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections import search
from mnemolog.projections.queries import history
from mnemolog.projections.rows import ErasureRow
from mnemolog.storage import signatures, vault

_CAUSES = {"erased": "request", "retention": "retention", "restored": "restore"}
_NOT_REACHED = [
    "Backups of the keys that were copied elsewhere or declared gone, and copies of the database or folder.",
    "Earlier exports, and copies held by systems that are not registered consumers.",
    "Transcripts kept by agent hosts and model providers, for sessions that were served the content.",
    "Text that repeats the content without citing it and was not selected.",
    "Ids, kinds, times and lineage, which stay in the log.",
    "Keyed digests of request ids and import origins, which keep a retry from bringing the content back.",
    "A keyed digest of this erasure's selectors, if it was given a request id.",
    "Keyed digests of the subject's names, while they are suppressed.",
]
_OLD_QUOTES = "Quotes of it that kept memories stored in event format 1. No read gives them."
_NOT_REACHED_BY_BACKEND = {
    "embedded": [
        "Disk blocks that the file system or the drive has freed but not overwritten, and snapshots."
    ],
    "cluster": [
        "PostgreSQL's WAL, WAL archives and lagging replicas, until they are recycled.",
        "Disk blocks that the file system or the drive has freed but not overwritten, and snapshots.",
    ],
}
_SCRUBBED_BY_BACKEND = {
    "embedded": "The search index was merged, the file rewritten and the write-ahead log truncated.",
    "cluster": "Dead rows were removed, and the tables of text and the vault rewritten with their indexes.",
}


@operation()
def public_key(store: Store) -> str:
    """The Ed25519 key, in hex, that checks this space's certificates and checkpoints."""
    with store.read():
        return signatures.public_key(store.space)


@operation(needs="owner")
def checkpoint(store: Store) -> Checkpoint:
    """The chain's head, signed. With it, `verify` shows any later change to the log up to here."""
    with store.read() as snapshot:
        statement = {
            "type": "mnemolog checkpoint 1",
            "position": snapshot.position,
            "head": snapshot.state.head.hash,
            "issued_at": from_micros(snapshot.now).isoformat(),
        }
    return Checkpoint.model_validate(signatures.sign(store.space, statement))


@operation(needs="privacy")
def certificate(store: Store, id: Id) -> Certificate:
    """Look in each store for what an erasure took, and sign what was found."""
    scrubbed_through = store.scrub()
    with store.read() as snapshot:
        id = erasure_report.seen(snapshot, checked_id(id))
        parts = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
        if not parts:
            raise Conflict(f"nothing has been erased under {id}: a person has not approved it")
        report = erasure_report.describe_erasure(snapshot, id, scrubbed_through)
        is_scrubbed = erasure_report.is_scrubbed(report)
        checks = _check_stores(snapshot, parts, report)
        checks.append(("database files", _SCRUBBED_BY_BACKEND[store.backend.name], is_scrubbed))
        old_quotes = (
            [_OLD_QUOTES] if quoting.keeping_words_of(snapshot, snapshot.rows(report.memories)) else []
        )
        statement = {
            "type": "mnemolog erasure certificate 1",
            "erasure": id,
            "cause": _CAUSES[parts[0].cause],
            "position": parts[-1].position,
            "head": snapshot.state.outcomes[parts[-1].id].hash,
            "erased_at": from_micros(parts[-1].at).isoformat(),
            "issued_at": from_micros(snapshot.now).isoformat(),
            "complete": report.complete and all(passed for _, _, passed in checks),
            "memories": report.memories,
            "decisions": report.decisions,
            "kept_decisions": report.kept_decisions,
            "actor_names": [other for part in parts for other in part.others if is_a(ACTOR, other)],
            "destroyed_keys": [event for part in parts for event in part.events],
            "checks": [{"store": store, "method": how, "passed": passed} for store, how, passed in checks],
            "not_reached": [*_NOT_REACHED_BY_BACKEND[store.backend.name], *_NOT_REACHED, *old_quotes],
            "kept": report.kept,
            "sessions_to_clear": len(report.sessions),
            **({"case": report.case} if report.case else {}),
        }
    return Certificate.model_validate(signatures.sign(store.space, statement))


def _check_stores(
    snapshot: Snapshot, parts: list[ErasureRow], report: Erasure
) -> list[tuple[str, str, bool]]:
    connection, space = snapshot.connection, snapshot.space
    events = [event for part in parts for event in part.events]
    snapshot.state.outcomes.load(events)
    positions = [snapshot.state.outcomes[event].position for event in events]
    consumers = len(snapshot.state.consumers.current)
    return [
        (
            "vault and log",
            "Each event's key was looked up and is gone, so its payload in the log cannot be opened.",
            not any(vault.load_keys(connection, space, events).values()),
        ),
        (
            "projections and feed",
            "Each event was looked up in the one table of plain text, which all reads and the feed draw on.",
            not snapshot.payloads(positions),
        ),
        (
            "search index and vectors",
            "Each event was looked up among the indexed documents and the embeddings.",
            not search.holds_any(connection, snapshot.generation, positions),
        ),
        (
            "consumers",
            f"{consumers - len(report.waiting_for)} of {consumers} have acknowledged it or came later.",
            not report.waiting_for,
        ),
        (
            "grants and policies",
            "For an erasure by subject, each was searched for a scope with the subject's name.",
            not report.still_named_by,
        ),
        (
            "mentions",
            f"All else that may concern the request was looked up. Kept: {len(report.kept)}. "
            f"Undecided: {len(report.undecided)}.",
            not report.undecided,
        ),
        (
            "backups",
            f"Backups on record with keys from before the erasure: {len(report.backups)}.",
            not report.backups,
        ),
    ]
