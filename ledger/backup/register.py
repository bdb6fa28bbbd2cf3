"""The backups that a space has made, and the tokens that a restore has brought back.

Neither is an event: a backup must work while no worker folds, and a restore must reach the same chain.
"""

from collections.abc import Iterable

from sqlalchemy import Connection

from mnemolog.events.ids import new_token
from mnemolog.ledger.backup.results import KnownBackup
from mnemolog.storage import settings
from mnemolog.storage.spaces import Space


def backups(connection: Connection, space: Space) -> list[KnownBackup]:
    """Oldest first."""
    stored = settings.starting_with(connection, _backup(space, "")).values()
    return sorted(
        map(KnownBackup.model_validate_json, stored), key=lambda each: (each.position, each.made_at)
    )


def oldest_positions(connection: Connection) -> dict[int, int]:
    """By the number of each space that has a backup."""
    oldest: dict[int, int] = {}
    for name, stored in settings.starting_with(connection, "backup ").items():
        space, position = int(name.split()[1]), KnownBackup.model_validate_json(stored).position
        oldest[space] = min(position, oldest.get(space, position))
    return oldest


def note(connection: Connection, space: Space, backup: KnownBackup) -> None:
    settings.put(connection, _backup(space, backup.id), backup.model_dump_json())


def forget(connection: Connection, space: Space, id: str) -> None:
    settings.remove(connection, [_backup(space, id)])


def suspend(connection: Connection, space: Space, credentials: Iterable[str]) -> None:
    for credential in credentials:
        settings.put(connection, _suspension(space, credential), "")


def note_restore(connection: Connection, space: Space) -> None:
    settings.put(connection, f"last restore {space.number}", new_token())


def last_restore(connection: Connection, space: Space) -> str | None:
    """Differs after each restore, which so ends every narrowed token."""
    return settings.get(connection, f"last restore {space.number}")


def is_suspended(connection: Connection, space: Space, credential: str) -> bool:
    return settings.get(connection, _suspension(space, credential)) is not None


def accept(connection: Connection, space: Space, credentials: Iterable[str]) -> None:
    settings.remove(connection, [_suspension(space, credential) for credential in credentials])


def _backup(space: Space, id: str) -> str:
    return f"backup {space.number} {id}"


def _suspension(space: Space, credential: str) -> str:
    return f"restored token {space.number} {credential}"
