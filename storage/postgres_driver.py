"""Sends a list to PostgreSQL as an array, at a fraction of psycopg's cost."""

from contextlib import suppress
from typing import Any

import orjson
from psycopg.adapt import Dumper


class ArrayDumper(Dumper):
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
