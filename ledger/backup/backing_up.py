"""Writes a space's log and vault to a folder, from one snapshot."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from mnemolog.events import chain, sealing
from mnemolog.events.baseline_pieces import Log
from mnemolog.events.errors import Conflict, Corrupt, Invalid, NotFound, Unavailable
from mnemolog.events.ids import BACKUP, new_id
from mnemolog.events.times import from_micros
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.backup import files, register
from mnemolog.ledger.backup.results import Backup, KnownBackup
from mnemolog.ledger.core import Progress
from mnemolog.processors.state import load_head
from mnemolog.processors.upkeep import baseline
from mnemolog.projections.queries import custody, history
from mnemolog.projections.rows import HeadRow
from mnemolog.storage import signatures, spaces
from mnemolog.storage.database import LONG_PAUSE_SECONDS
from mnemolog.storage.keyring import keyring_of
from mnemolog.storage.spaces import Space

_PAGE = 2000


def back_up(backend: Backend, space: Space, folder: Path, progress: Progress) -> Backup:
    log_path, keys_path = folder / files.LOG, folder / files.KEYS
    with _explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _registered(backend, space, folder) as (connection, head, keys):
            for path in (log_path, keys_path):
                _require_replaceable(path, space, head)
            lost_until = baseline.position_of(connection, space)
            _require_same_start(log_path, lost_until)
            header = {"position": head.position, "head": head.hash}
            start = {"format": files.FORMAT_WITH_BASELINE, "baseline": lost_until} if lost_until else {}
            log = Log(backend.log(connection, space))
            events = _entries(connection, space, log, head, lost_until or 0, progress)
            # The keys are moved into place first: newer keys restore an older log, but not the reverse.
            with files.staged(log_path, space, header | start, events), keys:
                # A later backup may have finished meanwhile. From here on, one would discard these drafts.
                _require_replaceable(keys_path, space, head)
                others = spaces.count(connection) - 1
    return Backup(
        log=str(log_path), keys=str(keys_path), position=head.position, head=head.hash, other_spaces=others
    )


def replace_keys(backend: Backend, space: Space, known: KnownBackup) -> None:
    """Its log stays as it is, and restores with every later erasure in force."""
    folder = Path(known.folder)
    with _explained(folder):
        if not (folder / files.KEYS).exists():
            raise NotFound(
                f"{folder} has no {files.KEYS}: put it back or, if it is deleted, `forget-backup {known.id}`"
            )
        with _registered(backend, space, folder) as (_, head, keys):
            _require_replaceable(folder / files.KEYS, space, head)
            with keys:  # Again, as in `back_up`.
                _require_replaceable(folder / files.KEYS, space, head)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"cannot write a backup to {folder}: {error.strerror}") from None


@contextmanager
def _registered(
    backend: Backend, space: Space, folder: Path
) -> Iterator[tuple[Connection, HeadRow, AbstractContextManager[None]]]:
    """A snapshot, and what writes its keys. They are on record first, so no erasure or crash misses them."""
    database, path = backend.database, folder / files.KEYS
    before = _stamp(path)
    with database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
        known = register.backups(connection, space)
        # Keys that are no longer in the folder may have been moved, so they stay on record.
        replaced = [each for each in known if each.folder == str(folder.resolve()) and _has(path, each)]
        backup = KnownBackup(
            id=new_id(BACKUP),
            folder=str(folder.resolve()),
            position=load_head(connection, space.number).position,
            made_at=from_micros(backend.now(connection)),
        )
        register.note(connection, space, backup)
    try:
        with database.reading() as connection:
            head = load_head(connection, space.number)
            _require_every_key(connection, space, head.generation(space.number))
            secret, master_key = keyring_of(connection).wrap(space.secret)
            header: files.Entry = {"position": head.position, "head": head.hash, "uid": space.uid}
            header |= {"secret": files.encode(secret), "master_key": master_key, "backup": backup.id}
            header["others"] = [each.model_dump(mode="json") for each in known if each not in replaced]
            yield connection, head, files.staged(path, space, header, _vault(connection, space))
    except Exception:
        if _stamp(path) == before or not _has(path, backup):
            with suppress(Unavailable), database.writing() as connection:
                register.forget(connection, space, backup.id)
        raise
    with database.writing() as connection:
        register.note(connection, space, backup.model_copy(update={"position": head.position}))
        for each in replaced:
            register.forget(connection, space, each.id)


def _stamp(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _has(path: Path, known: KnownBackup) -> bool:
    with suppress(Corrupt, Invalid):
        return bool(files.header_of(path).get("backup", known.id) == known.id)
    return False


def _require_replaceable(path: Path, space: Space, head: HeadRow) -> None:
    if not path.exists():
        return
    try:
        header = files.header_of(path)
    except Corrupt:
        raise Conflict(
            f"{path} exists and is not a backup, so it was left alone: choose another folder"
        ) from None
    if header["public_key"] != signatures.public_key(space):
        raise Conflict(f"{path} is another ledger's or space's backup: give each a folder of its own")
    if isinstance(position := header.get("position"), int) and position > head.position:
        raise Conflict(
            f"{path} reaches position {position}, and this ledger only {head.position}: choose another folder"
        )


def _require_same_start(path: Path, lost_until: int | None) -> None:
    if lost_until and path.exists() and files.header_of(path).get("baseline") != lost_until:
        raise Conflict(
            f"{path} has events that this ledger has lost, so it was left alone: choose another folder"
        )


def _require_every_key(connection: Connection, space: Space, generation: int) -> None:
    """A damaged vault must not replace the keys that could mend it."""
    if id := custody.keyless_event(connection, space, generation):
        raise Corrupt(f"the key of event {id} is missing, so nothing was backed up: run `verify`")


def _entries(
    connection: Connection, space: Space, log: Log, head: HeadRow, lost_until: int, progress: Progress
) -> Iterator[files.Entry]:
    """The chain is recomputed on the way, so that a damaged log cannot replace a good backup."""
    generation = head.generation(space.number)
    for piece in log.pieces():
        yield {"piece": files.encode(piece)}
    events = log.events()
    link = history.head_at(connection, generation, lost_until) or chain.GENESIS
    for row in custody.outcomes_after(connection, generation, lost_until):
        # Whatever else comes first is a second delivery, which took no position.
        data = next((data for data in events if sealing.decode(data).event.id == row.id), b"")
        if (link := chain.extend(link, data, row.outcome)) != row.hash:
            raise Corrupt(
                f"the chain breaks at position {row.position}, so nothing was backed up: run `verify`"
            )
        outcome = (row.code, row.subject, row.ids, row.repeats)
        yield {"position": row.position, "event": files.encode(data), "outcome": outcome, "head": link}
        if row.position % _PAGE == 0 or row.position == head.position:
            progress(row.position, head.position)
    if link != head.hash:
        raise Corrupt("the outcomes do not reach the ledger's head, so nothing was backed up: run `verify`")


def _vault(connection: Connection, space: Space) -> Iterator[files.Entry]:
    for event, key in custody.every_key(connection, space):
        yield {"event": event, "key": key and files.encode(key)}
    for digest, token in custody.every_name(connection, space):
        yield {"name": digest, "token": token}
