"""`mnemolog serve`: the ledger over HTTP."""

import ipaddress
import logging
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import click

import mnemolog
from mnemolog.events.errors import Conflict, Invalid, OutcomeUnknown, Unavailable
from mnemolog.events.ids import OWNER
from mnemolog.interfaces.cli import terminal
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.logs import log_format_option, logging_to_stderr
from mnemolog.interfaces.http.limits import MEBIBYTE, Limits

if TYPE_CHECKING:
    from mnemolog.interfaces.http.server import Server

logger = logging.getLogger("mnemolog.server")

_FIRST_START = "the owner's token, at the first start of a server"
_REISSUE = "`mnemolog rotate-token owner`"


@verb(creates=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes any free port."
)
@click.option(
    "--max-body",
    type=click.IntRange(min=1),
    default=Limits.body_bytes // MEBIBYTE,
    show_default=True,
    metavar="MIB",
    help="The largest request, in MiB.",
)
@click.option(
    "--rate",
    type=click.IntRange(1, 10**9),
    default=Limits.requests_per_second,
    show_default=True,
    metavar="N",
    help="Requests a second for each actor. Ten times as many may come at once.",
)
@log_format_option
def serve(cli: Invocation, host: str, port: int, max_body: int, rate: int, log_format: str) -> None:
    """Serve every space of a ledger over HTTP, until stopped.

    If the space's owner has never had a token, a start on a terminal or with --json issues one and
    prints it, once. Otherwise run `mnemolog rotate-token owner`. The console is at /console/, and
    the API is described at /docs.

    \b
    Example:
      mnemolog serve --ledger ./memory --port 8750
    """
    if (cli.settings.ledger or "").startswith(("http://", "https://")):
        raise Invalid("serve needs a folder or a cluster, not another server: pass --ledger")
    if not host:  # Most likely an unset shell variable.
        raise Invalid("--host is empty")
    listen, limits = server_class(), Limits(body_bytes=max_body * MEBIBYTE, requests_per_second=rate)

    # Each request brings its own token. One in the environment is meant for clients.
    cli.settings = replace(cli.settings, actor=None, token=None)
    # It listens first, so that a port in use does not cost the one showing of the token.
    with (
        logging_to_stderr(log_format, logger.name),
        closing(listen(cli.ledger, host, port, limits)) as server,
    ):
        server.stop_on_signals()
        token = _first_token(cli.ledger, may_show=cli.settings.json or sys.stdout.isatty())
        cli.show({"url": server.url, "space": cli.ledger.space, "token": token}, _started)
        sys.stdout.flush()
        if not ipaddress.ip_address(server.host).is_loopback:
            logger.warning(
                "Other machines can reach this address, and it is plain HTTP: put TLS in front of it."
            )
        server.run_until_stopped()


def server_class() -> "type[Server]":
    try:
        from mnemolog.interfaces.http.server import Server
    except ModuleNotFoundError as error:
        raise Unavailable(
            f"a server needs Mnemolog's extra `server`, and {error.name} is not installed"
        ) from None
    return Server


def _first_token(ledger: "mnemolog.Ledger", *, may_show: bool) -> str | None:
    """The request id makes this happen once for a space, however many servers start, together or later."""
    try:
        if ledger.whoami().has_token:
            return None
        if not may_show:  # The output may be a log.
            logger.warning("The owner has no token. To issue one, run %s where the store is.", _REISSUE)
            return None
        with suppress(Conflict):
            if token := ledger.rotate_token(OWNER, request_id=_FIRST_START).token:
                return token
    except Unavailable as error:  # Others may have tokens, and reads need no broker.
        logger.warning("If the owner has no token yet, a later start or %s issues one: %s", _REISSUE, error)
        return None
    except OutcomeUnknown:
        raise OutcomeUnknown(
            f"no worker confirmed the owner's first token: start `mnemolog worker`, then run {_REISSUE}"
        ) from None
    if not ledger.whoami().has_token:
        logger.warning("The owner's token was revoked, and stays so. %s issues a new one.", _REISSUE)
    return None


def _started(start: dict[str, str | None]) -> Iterator[str]:
    if start["token"]:
        yield terminal.one_line(f"The owner's token for the space {start['space']!r}, shown only this once:")
        yield f"  {start['token']}"
    yield f"Listening on {start['url']}"
    yield f"The console is at {start['url']}/console/"
    yield f"The API is described at {start['url']}/docs"
