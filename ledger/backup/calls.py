"""Backups and master keys. They name local files, so they are for whoever opened the store directly."""

import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from mnemolog.events.errors import Conflict, Invalid, MnemologError, NotFound, Unavailable
from mnemolog.ledger.backup import register
from mnemolog.ledger.backup.results import Backup, KnownBackup, Restored, Rotation
from mnemolog.ledger.core import Progress, Store, unreported
from mnemolog.ledger.inputs import Id, Labels
from mnemolog.ledger.operations import direct, operation
from mnemolog.ledger.privacy.results import Certificate
from mnemolog.projections.queries import listings
from mnemolog.storage import settings, spaces
from mnemolog.storage.keyring import Keyring

PathLike = str | os.PathLike[str]

_folder_of = attrgetter("folder")


@direct
def backup(store: Store, folder: PathLike, *, progress: Progress | None = None) -> Backup:
    """Write this space to a folder, while writes go on.

    `log.jsonl` is sealed, and safe to keep for ever. `keys.jsonl` opens it: keep only the latest.
    """
    from mnemolog.ledger.backup.backing_up import back_up

    store.require_direct_owner("back it up")
    store.refresh_space()
    return back_up(store.backend, store.space, Path(folder).expanduser(), progress or unreported)


@operation(needs="privacy")
def backups(store: Store) -> list[KnownBackup]:
    """The backups of this space that the ledger has made, oldest first."""
    with store.read() as snapshot:
        return register.backups(snapshot.connection, store.space)


@direct
def replace_backup_keys(store: Store) -> list[KnownBackup]:
    """Give each backup today's keys, which no longer open what has been erased. Returns the backups."""
    from mnemolog.ledger.backup.backing_up import replace_keys

    store.require_direct_owner("replace its backups' keys")
    failures: list[MnemologError] = []
    for _, known in groupby(sorted(backups(store), key=_folder_of), _folder_of):
        try:
            replace_keys(store.backend, store.space, list(known)[-1])
        except (NotFound, Conflict, Unavailable) as error:  # One absent disk must not keep the rest waiting.
            failures.append(error)
    if failures:
        raise type(failures[0])("; ".join(map(str, failures)))
    return backups(store)


@operation(needs="owner", writes=True)
def forget_backup(store: Store, id: Id) -> list[KnownBackup]:
    """Declare a backup's keys gone, so that erasures stop waiting for it. Returns those that remain."""
    if id not in (each.id for each in backups(store)):
        raise NotFound(f"no backup has the id {id[:80]!r}: see `backups`")
    with store.backend.database.writing() as connection:
        register.forget(connection, store.space, id)
    return backups(store)


@operation(needs="owner", writes=True)
def accept_tokens(store: Store, names: Labels) -> list[str]:
    """Let these actors' tokens work again after a restore. Returns the actors whose tokens still wait."""
    with store.read() as snapshot:
        accepted = [snapshot.actor_named(name).credential for name in names]
    with store.backend.database.writing() as connection:
        register.accept(connection, store.space, filter(None, accepted))
    with store.read() as snapshot:
        actors = snapshot.state.actors.select(listings.actors(snapshot.generation))
        connection = snapshot.connection
        waiting = [a.id for a in actors if register.is_suspended(connection, store.space, a.credential or "")]
        named = snapshot.actor_names(waiting)
        return sorted(named[id] for id in waiting)


@direct
def restore(
    store: Store,
    folder: PathLike,
    *,
    certificates: Sequence[Certificate | Mapping[str, Any]] = (),
    accept_loss: bool = False,
    accept_tokens: bool = False,
    progress: Progress | None = None,
) -> Restored:
    """Fill this empty space from a backup, with the same ids, positions, replays and chain.

    With keys that are older than an erasure, pass its certificate, and it is applied again first.
    Tokens may have been revoked since, so they wait for `accept_tokens`, here or as a call.
    """
    from mnemolog.ledger.backup import restoring

    store.require_direct_owner("restore it")
    path = Path(folder).expanduser()
    restored = restoring.restore(
        store.backend, store.space, path, certificates, accept_loss, accept_tokens, progress or unreported
    )
    store.is_settled = False
    store.refresh_space()
    return restored


@direct
def rotate_master_key(store: Store, key_file: PathLike | None) -> Rotation:
    """Wrap every space of the store under the first key of a file or, with None, under no key."""
    store.require_direct_owner("rotate its master key")
    if key_file == "":
        raise Invalid("the master key file's name is empty: pass None to use no master key")
    keyring = Keyring() if key_file is None else Keyring.load(key_file)
    database = store.backend.database
    with database.writing() as connection:
        every = spaces.every(connection)
        for space in every:
            spaces.rewrap(connection, space, keyring)
        settings.note_leftovers(connection)
    database.use_keyring(keyring)
    store.backend.scrub()
    return Rotation(spaces=len(every), master_key=keyring.wrap(b"")[1])
