"""What backing up, restoring and rotating a master key return."""

from mnemolog.ledger.results import Result


class Backup(Result):
    log: str
    keys: str
    position: int
    head: str
    # The store's other spaces. Each needs a backup of its own.
    other_spaces: int


class Restored(Result):
    position: int
    head: str
    # Memories and decisions in the log that had since been erased, and so were erased again.
    erased_again: int


class Rotation(Result):
    spaces: int
    # The id of the key now in use, or None if there is no longer one.
    master_key: str | None
