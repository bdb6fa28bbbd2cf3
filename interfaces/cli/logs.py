"""The log of a process that runs until stopped: on stderr, as text or as JSON lines."""

import logging
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import click
import orjson
from cachetools import TTLCache

from mnemolog.events.errors import MnemologError

_REPEAT_SECONDS = 30
# Their messages can quote what a client sent.
_QUOTING_LOGGERS = ("mcp.server", "mcp.shared", "uvicorn.access")

log_format_option = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="MNEMOLOG_LOG_FORMAT",
    help="How to log, on stderr.  [default: text; MNEMOLOG_LOG_FORMAT]",
)


@contextmanager
def logging_to_stderr(log_format: str, name: str) -> Iterator[None]:
    """Shows warnings, and all that the named logger says. As JSON, the error that ends it is a line too."""
    handler = logging.StreamHandler()
    handler.addFilter(_WithoutRepeats())
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    root, own = logging.getLogger(), logging.getLogger(name)
    root.addHandler(handler)
    own.setLevel(logging.INFO)
    for quoting in _QUOTING_LOGGERS:
        logging.getLogger(quoting).setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
    try:
        yield
    except MnemologError as error:
        if log_format != "json":
            raise
        own.critical("%s", error, extra={"fields": {"code": error.code}})
        raise click.exceptions.Exit(1) from None
    finally:
        logging.captureWarnings(False)
        root.removeHandler(handler)
        logging.lastResort = logging.NullHandler()  # Or a library's last words would follow the error.


class _Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatException(self, ei: Any) -> str:
        # Its message may quote what a user wrote; its type and the code that raised it cannot.
        return f"{type(ei[1]).__name__} at:\n{''.join(traceback.format_tb(ei[2]))}".rstrip()


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(line, option=orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS).decode()


class _WithoutRepeats(logging.Filter):
    """While a broker is away, aiokafka reports each retry: a hundred lines a second."""

    def __init__(self) -> None:
        super().__init__()
        self._turn = threading.Lock()
        self._shown: TTLCache[tuple[str, int], logging.LogRecord] = TTLCache(1024, _REPEAT_SECONDS)

    def filter(self, record: logging.LogRecord) -> bool:
        origin = (record.name, record.lineno)
        with self._turn:
            return not record.name.startswith("aiokafka") or self._shown.setdefault(origin, record) is record
