"""Backups and master keys. They name local files, so they are for whoever opened the store directly."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mnemolog.events.errors import Invalid
from mnemolog.ledger.backup.results import Backup, Restored, Rotation
from mnemolog.ledger.core import Progress, Store, unreported
from mnemolog.ledger.operations import direct
from mnemolog.ledger.privacy.results import Certificate
from mnemolog.storage import settings, spaces
from mnemolog.storage.keyring import Keyring

PathLike = str | os.PathLike[str]


@direct
def backup(store: Store, folder: PathLike, *, progress: Progress | None = None) -> Backup:
    """Write this space to a folder, while writes go on.

    `log.jsonl` is sealed, and safe to keep for ever. `keys.jsonl` opens it: keep only the latest.
    """
    from mnemolog.ledger.backup.backing_up import back_up

    store.require_direct_owner("back it up")
    store.refresh_space()
    return back_up(store.backend, store.space, Path(folder).expanduser(), progress or unreported)


@direct
def restore(
    store: Store,
    folder: PathLike,
    *,
    certificates: Sequence[Certificate | Mapping[str, Any]] = (),
    accept_loss: bool = False,
    progress: Progress | None = None,
) -> Restored:
    """Fill this empty space from a backup, with the same ids, positions, replays and chain.

    With keys that are older than an erasure, pass its certificate, and it is applied again first.
    """
    from mnemolog.ledger.backup import restoring

    store.require_direct_owner("restore it")
    path = Path(folder).expanduser()
    restored = restoring.restore(
        store.backend, store.space, path, certificates, accept_loss, progress or unreported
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
            spaces.store_identity(connection, space, keyring)
        settings.note_leftovers(connection)
    database.use_keyring(keyring)
    store.backend.scrub()
    return Rotation(spaces=len(every), master_key=keyring.wrap(b"")[1])
