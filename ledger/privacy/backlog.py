"""The erasures of every space that are not complete, for metrics. It opens no text."""

from sqlalchemy import Connection

from mnemolog.ledger.backup import register
from mnemolog.projections.queries import history
from mnemolog.storage import settings


def open_erasures(connection: Connection) -> dict[str, int]:
    """Each with the time at which it was asked for."""
    done_through = register.oldest_positions(connection)
    for space, position in (*history.least_acknowledged(connection), *settings.scrubbed_through(connection)):
        done_through[space] = min(position, done_through.get(space, position))
    return history.unfinished_erasures(connection, done_through)
