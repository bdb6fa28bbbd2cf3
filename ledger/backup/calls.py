"""Backups and master keys. They name local files, so they are for whoever opened the store directly."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mnemolog.events.errors import Invalid
from mnemolog.ledger.backup.results import Backup, Restored, Rotation
from mnemolog.ledger.core import LedgerCore, Progress, unreported
from mnemolog.ledger.privacy.results import Certificate
from mnemolog.storage import settings, spaces
from mnemolog.storage.keyring import Keyring

PathLike = str | os.PathLike[str]


class Custody(LedgerCore):
    def backup(self, folder: PathLike, *, progress: Progress | None = None) -> Backup:
        """Write this space to a folder, while writes go on.

        `log.jsonl` is sealed, and safe to keep for ever. `keys.jsonl` opens it: keep only the latest.
        """
        from mnemolog.ledger.backup.backing_up import back_up

        self._require_direct_owner("back it up")
        self._refresh_space()
        return back_up(self._backend, self._space, Path(folder).expanduser(), progress or unreported)

    def restore(
        self,
        folder: PathLike,
        *,
        certificates: Sequence[Certificate | Mapping[str, Any]] = (),
        accept_loss: bool = False,
        progress: Progress | None = None,
    ) -> Restored:
        """Fill this empty space from a backup, with the same ids, positions, replays and chain.

        With keys that are older than an erasure, pass its certificate, and it is applied again first.
        """
        from mnemolog.ledger.backup.restoring import restore

        self._require_direct_owner("restore it")
        path = Path(folder).expanduser()
        restored = restore(
            self._backend, self._space, path, certificates, accept_loss, progress or unreported
        )
        self._is_settled = False
        self._refresh_space()
        return restored

    def rotate_master_key(self, key_file: PathLike | None) -> Rotation:
        """Wrap every space of the store under the first key of a file or, with None, under no key."""
        self._require_direct_owner("rotate its master key")
        if key_file == "":
            raise Invalid("the master key file's name is empty: pass None to use no master key")
        keyring = Keyring() if key_file is None else Keyring.load(key_file)
        database = self._backend.database
        with database.writing() as connection:
            every = spaces.every(connection)
            for space in every:
                spaces.store_identity(connection, space, keyring)
            settings.note_leftovers(connection)
        database.use_keyring(keyring)
        self._backend.scrub()
        return Rotation(spaces=len(every), master_key=keyring.wrap(b"")[1])
