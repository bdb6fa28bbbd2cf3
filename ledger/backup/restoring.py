"""Fills an empty space from a backup, in one transaction, with every later erasure in force."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from mnemolog.events import ids
from mnemolog.events.baseline_pieces import Log
from mnemolog.events.errors import Conflict, Corrupt, MnemologError
from mnemolog.events.sealing import StoredEvent, seal
from mnemolog.events.times import from_micros
from mnemolog.events.types import ErasureReapplied
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.backup import files, register
from mnemolog.ledger.backup.results import KnownBackup, Restored
from mnemolog.ledger.core import Progress
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.imports.marks import is_mark_left_by
from mnemolog.ledger.imports.members import are_members_by
from mnemolog.ledger.privacy.proofs import check_certificate
from mnemolog.ledger.privacy.results import Certificate
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.fold import Folded, fold, project
from mnemolog.processors.state import load_head
from mnemolog.processors.upkeep import baseline
from mnemolog.processors.upkeep.rebuild import batches
from mnemolog.projections import generations
from mnemolog.projections.queries import custody, listings
from mnemolog.storage import signatures, spaces, vault
from mnemolog.storage.database import LONG_PAUSE_SECONDS
from mnemolog.storage.keyring import keyring_of
from mnemolog.storage.spaces import Space

_PAGE = 5000
_IDS_PER_EVENT = 20_000


def restore(
    backend: Backend,
    empty: Space,
    folder: Path,
    certificates: Sequence[Certificate | Mapping[str, Any]],
    accept_loss: bool,
    accept_tokens: bool,
    progress: Progress,
) -> Restored:
    # Before anything is written, since Kafka has no rollback.
    log_header, keys_header, erased = check_backup(folder, certificates)
    backend.place(empty)
    space = _take_identity(backend, empty, keys_header)
    try:
        with backend.database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
            _require_empty(connection, space)
            _load_vault(connection, space, folder / files.KEYS)
            # Before the fold, so that what they erased is never in the database in the clear.
            vault.destroy_keys(connection, space, erased)
            keyless = _load_log(backend, connection, space, folder / files.LOG, log_header, progress)
            if (lost := [id for id, is_lost in keyless.items() if is_lost]) and not accept_loss:
                raise Corrupt(
                    f"{files.KEYS} has no keys for {len(lost)} events, so it is older than {files.LOG}: "
                    "use the latest, or pass accept_loss to restore with those events erased"
                )
            erased_again = _erase_again(backend, connection, space, list(keyless))
            _drop_what_the_log_lacks(connection, space, log_header["position"])
            spaces.store_identity(connection, space)
            spaces.update(connection, space, restoring=False)
            head = load_head(connection, space.number)
            _note_backups(
                backend, connection, space, folder, keys_header, log_header["position"], bool(erased)
            )
            to_accept = [] if accept_tokens else _suspend_tokens(connection, space)
    except BaseException:
        # Under its old secret, whatever was sent to Kafka meanwhile is not authentic.
        with suppress(MnemologError), backend.database.writing() as connection:
            _require_empty(connection, space)
            spaces.store_identity(
                connection, replace(empty, uid=spaces.new_uid(), secret=spaces.new_secret())
            )
            spaces.update(connection, empty, restoring=False)
        raise
    backend.scrub()
    return Restored(
        position=head.position, head=head.hash, erased_again=erased_again, tokens_to_accept=to_accept
    )


def check_backup(
    folder: Path, certificates: Sequence[Certificate | Mapping[str, Any]]
) -> tuple[files.Entry, files.Entry, set[str]]:
    """Reads both files to the end. Returns their headers, and the keys that the certificates destroy."""
    log_header, keys_header = (files.checked_header(folder / name) for name in (files.LOG, files.KEYS))
    if (key := log_header["public_key"]) != keys_header["public_key"]:
        raise Corrupt(f"{files.LOG} and {files.KEYS} are from different ledgers")
    erased = {event for each in certificates for event in check_certificate(each, key).destroyed_keys}
    return log_header, keys_header, erased


def _note_backups(
    backend: Backend,
    connection: Connection,
    space: Space,
    folder: Path,
    header: files.Entry,
    end: int,
    certified: bool,
) -> None:
    """This one, and those that its ledger knew of. Past the log's end, their positions mean nothing here."""
    id, now = header.get("backup") or ids.new_id(ids.BACKUP), from_micros(backend.now(connection))
    own = KnownBackup(id=id, folder=str(folder.resolve()), position=header["position"], made_at=now)
    # Keys that are newer than the log lack what is erased again, in the events that follow it.
    head = load_head(connection, space.number).position
    for each in (*map(KnownBackup.model_validate, header.get("others", ())), own):
        position = head if each is own and each.position > end and not certified else min(each.position, end)
        register.note(connection, space, each.model_copy(update={"position": position}))


def _suspend_tokens(connection: Connection, space: Space) -> list[str]:
    snapshot = Snapshot(connection, space, ids.OWNER, None, 0, withholds=False)
    actors = snapshot.state.actors.select(listings.actors(snapshot.generation))
    tokens = {actor.id: actor.credential for actor in actors if actor.credential}
    working = vault.known(connection, space, list(tokens.values()))
    register.suspend(connection, space, {*working, *(old for actor in actors for old in actor.overlapping)})
    register.note_restore(connection, space)
    names = snapshot.actor_names(tokens)
    return sorted(names[id] for id, token in tokens.items() if token in working)


def _require_empty(connection: Connection, space: Space) -> None:
    spaces.lock(connection, space)
    if position := load_head(connection, space.number).position:
        raise Conflict(
            f"restore needs an empty ledger, and this one has {position} events: use a new folder or space"
        )


def _take_identity(backend: Backend, empty: Space, header: files.Entry) -> Space:
    """Committed first, so that workers recognise the records which follow, and leave them alone."""
    with backend.database.writing() as connection:
        _require_empty(connection, empty)
        secret = keyring_of(connection).unwrap(files.decode(header["secret"]), header["master_key"])
        # Tokens name their space by uid, so they go on working, unless the original is in this store too.
        is_taken = any(
            other.number != empty.number for other in spaces.with_uids(connection, [header["uid"]])
        )
        space = replace(empty, uid=spaces.new_uid() if is_taken else header["uid"], secret=secret)
        if signatures.public_key(space) != header["public_key"]:
            raise Corrupt(f"{files.KEYS} was not signed by the ledger whose keys it holds")
        spaces.store_identity(connection, space)
        spaces.update(connection, space, restoring=True, first_offset=None)
    return space


def _load_vault(connection: Connection, space: Space, path: Path) -> None:
    custody.empty_vault(connection, space)
    entries = islice(files.read(path), 1, None)
    while page := list(islice(entries, _PAGE)):
        keys = ((e["event"], e["key"] and files.decode(e["key"])) for e in page if "event" in e)
        custody.add_keys(connection, space, keys)
        custody.add_names(connection, space, ((e["name"], e["token"]) for e in page if "name" in e))


def _load_log(
    backend: Backend,
    connection: Connection,
    space: Space,
    path: Path,
    header: files.Entry,
    progress: Progress,
) -> dict[str, bool]:
    """Returns the events that should have a key and do not, each with whether it is lost or destroyed."""
    entries = islice(files.read(path), 1, None)
    log = Log(files.decode(entry.get("piece") or entry["event"]) for entry in entries)
    keyless: dict[str, bool] = {}

    def adopted_pieces() -> Iterator[bytes]:
        for piece in log.pieces():
            backend.adopt_piece(connection, space, piece)
            yield piece

    for page in baseline.pages(adopted_pieces()):
        folded = baseline.load(connection, space.number, page)
        project(connection, space, folded)
        folded.track_keyless(keyless)
    for batch in batches(log.events()):
        folded = _adopt(backend, connection, space, batch)
        folded.track_keyless(keyless)
        progress(folded.state.head.position, header["position"])
    if load_head(connection, space.number).hash != header["head"]:
        raise Corrupt(f"{path} does not fold to the head that it was written with")
    return keyless


def _adopt(backend: Backend, connection: Connection, space: Space, events: list[StoredEvent]) -> Folded:
    folded = fold(connection, space, events)
    backend.adopt(connection, space, folded)
    return folded


def _erase_again(backend: Backend, connection: Connection, space: Space, events: list[str]) -> int:
    """Keys destroyed after the log ends become an erasure in it, so that it verifies."""
    count = 0
    for start in range(0, len(events), _IDS_PER_EVENT):
        id = ids.new_id(ids.ERASURE)
        draft = Draft(ErasureReapplied, None, ids=events[start : start + _IDS_PER_EVENT])
        event = seal(draft.envelope(id, backend.now(connection), ids.OWNER), None)
        row = _adopt(backend, connection, space, [event]).state.erasures[id]
        count += len(row.memories) + len(row.decisions)
    return count


def _drop_what_the_log_lacks(connection: Connection, space: Space, position: int) -> None:
    """Newer keys hold names and keys of events that were not restored, which no erasure could reach."""
    traces = is_mark_left_by(position) | are_members_by(position)
    custody.drop_unlogged(connection, space, generations.serving(connection, space.number), sparing=traces)
