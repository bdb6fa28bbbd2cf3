"""The record of a read is mostly the block's own wording, many times over. SQLite stores it deflated.

PostgreSQL does that by itself.
"""

import zlib
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from mnemolog.storage.database import damaged

WORTH_IT_ABOVE_BYTES = 1000
_MARK = b"\0deflated\0"


def deflated(data: bytes) -> bytes:
    return _MARK + zlib.compress(data, wbits=12)


def inflated(stored: bytes) -> bytes:
    """What was not deflated is given back as it is."""
    if not stored.startswith(_MARK):
        return stored
    try:
        return zlib.decompress(stored.removeprefix(_MARK))
    except zlib.error:
        raise damaged("a compressed record cannot be read") from None


def text_of(stored: str | bytes | None) -> str | None:
    return inflated(stored).decode() if isinstance(stored, bytes) else stored


class as_text(FunctionElement[str]):
    """For SQL to search a `DeflatableText`. On SQLite it is `text_of`."""

    type = sa.Text()
    inherit_cache = True


@compiles(as_text)
def _as_text(element: as_text, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.clauses, **options)
    return f"text_of({column})" if compiler.dialect.name == "sqlite" else column


class DeflatableText(sa.TypeDecorator[str]):
    """A column that may hold `deflated` text."""

    impl = sa.Text
    cache_ok = True
    python_type = str

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> str | None:
        return text_of(value)
