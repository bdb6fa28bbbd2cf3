"""What backing up, restoring and rotating a master key return."""

from datetime import datetime

from mnemolog.ledger.results import Result


class Backup(Result):
    log: str
    keys: str
    position: int
    head: str
    # The store's other spaces. Each needs a backup of its own.
    other_spaces: int


class KnownBackup(Result):
    id: str
    folder: str
    # Its keys open all that was erased after this position.
    position: int
    made_at: datetime


class Restored(Result):
    position: int
    head: str
    # Memories and decisions in the log that had since been erased, and so were erased again.
    erased_again: int
    # Actors whose tokens do not work until `accept_tokens`, since any may have been revoked after the backup.
    tokens_to_accept: list[str]


class Rotation(Result):
    spaces: int
    # The id of the key now in use, or None if there is no longer one.
    master_key: str | None
