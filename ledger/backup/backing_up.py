"""Writes a space's log and vault to a folder, from one snapshot."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection

from mnemolog.events import chain, sealing
from mnemolog.events.baseline_pieces import Log
from mnemolog.events.errors import Conflict, Corrupt, Unavailable
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.backup import files
from mnemolog.ledger.backup.results import Backup
from mnemolog.ledger.core import Progress
from mnemolog.processors.state import load_head
from mnemolog.processors.upkeep import baseline
from mnemolog.projections.queries import custody, history
from mnemolog.projections.rows import HeadRow
from mnemolog.storage import signatures, spaces
from mnemolog.storage.keyring import keyring_of
from mnemolog.storage.spaces import Space

_PAGE = 2000


def back_up(backend: Backend, space: Space, folder: Path, progress: Progress) -> Backup:
    log_path, keys_path = folder / files.LOG, folder / files.KEYS
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with backend.database.reading() as connection:
            head = load_head(connection, space.number)
            for path in (log_path, keys_path):
                _require_replaceable(path, space, head)
            lost_until = baseline.position_of(connection, space)
            _require_same_start(log_path, lost_until)
            _require_every_key(connection, space, head.generation(space.number))
            header = {"position": head.position, "head": head.hash}
            secret, master_key = keyring_of(connection).wrap(space.secret)
            identity = {"uid": space.uid, "secret": files.encode(secret), "master_key": master_key}
            start = {"format": files.FORMAT_WITH_BASELINE, "baseline": lost_until} if lost_until else {}
            log = Log(backend.log(connection, space))
            events = _entries(connection, space, log, head, lost_until or 0, progress)
            # The keys are moved into place first: newer keys restore an older log, but not the reverse.
            with (
                files.staged(log_path, space, header | start, events),
                files.staged(keys_path, space, header | identity, _vault(connection, space)),
            ):
                others = spaces.count(connection) - 1
    except OSError as error:
        raise Unavailable(f"cannot write a backup to {folder}: {error.strerror}") from None
    return Backup(
        log=str(log_path), keys=str(keys_path), position=head.position, head=head.hash, other_spaces=others
    )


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
