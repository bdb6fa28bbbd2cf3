"""Two of psycopg's and SQLAlchemy's defaults that cost a cluster most, and what replaces them."""

import selectors
import time
from contextlib import suppress
from typing import Any

import orjson
import psycopg
import sqlalchemy as sa
from psycopg.adapt import Dumper
from sqlalchemy.pool import ConnectionPoolEntry

_PING_AFTER_IDLE_SECONDS = 1.0


def speed_up(engine: sa.Engine) -> None:
    sa.event.listen(
        engine, "connect", lambda connection, _: connection.adapters.register_dumper(list, _Array)
    )
    sa.event.listen(engine, "checkin", lambda _, entry: entry.info.update(used=time.monotonic()))
    sa.event.listen(engine, "checkout", _require_alive)


class _Array(Dumper):
    """psycopg's own examines each item in Python, at the cost of the whole fold. The SQL names the type."""

    def dump(self, obj: list[Any]) -> bytes:
        with suppress(TypeError):  # It holds bytes.
            # Without escapes, only the brackets tell a JSON array from PostgreSQL's.
            if b"\\" not in (as_json := orjson.dumps(obj)):
                return b"{%b}" % as_json[1:-1]
        return b"{%b}" % b",".join(map(_item, obj))


def _item(value: Any) -> bytes:
    if isinstance(value, str):
        return b'"%b"' % value.encode().replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    if isinstance(value, bytes):
        return b'"\\\\x%b"' % value.hex().encode()
    return orjson.dumps(value)


def _require_alive(connection: psycopg.Connection[Any], entry: ConnectionPoolEntry, _proxy: object) -> None:
    """A ping at every use is a round trip. A server that ends a session says so on its socket."""
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            has_news = bool(selector.select(0))
        now = time.monotonic()
        if has_news or now - entry.info.get("used", now) > _PING_AFTER_IDLE_SECONDS:
            autocommit, connection.autocommit = connection.autocommit, True
            connection.execute("")
            connection.autocommit = autocommit
    except psycopg.Error:
        raise sa.exc.InvalidatePoolError from None
