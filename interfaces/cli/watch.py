"""`mnemolog watch`: the change feed, as it happens."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mnemolog.events.errors import Unavailable
from mnemolog.interfaces.cli import terminal
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled

if TYPE_CHECKING:
    from mnemolog import Notice

_RETRY_SECONDS = 1
_COLOURS = {
    "added": "green",
    "activated": "green",
    "invalidated": "yellow",
    "affected": "red",
    "erased": "red",
}


@verb()
@click.option(
    "--after",
    default="now",
    show_default=True,
    metavar="CURSOR",
    help="A position, or a notice's cursor. 0 starts at the beginning.",
)
@click.option(
    "--idle",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="End once nothing has come for this long. 0 prints what there is.",
)
def watch(cli: Invocation, after: str, idle: float | None) -> None:
    """Follow what is added, what stops holding, and the decisions affected.

    Each line starts with the cursor that resumes after it. With --json, each line is one object.
    Without --idle, it waits out a server's restart, and misses nothing.

    \b
    Example:
      mnemolog watch --after 0 --idle 0
    """
    polls, is_away = cli.ledger.watch(after=after, idle=idle).polls, False
    cursor = after
    while True:
        try:
            for page, pause in cli.ledger.watch(after=cursor).polls if is_away else polls:
                cursor, is_away = page.next, False
                for notice in page.notices:
                    cli.show(notice, _line)
                sys.stdout.flush()
                time.sleep(pause)
        except Unavailable as error:
            if idle is not None:
                raise
            if not is_away:
                terminal.note(f"Waiting to resume after {cursor}: {error}")
            is_away = True
            time.sleep(_RETRY_SECONDS)
        else:
            return


def _line(notice: "Notice") -> Iterator[str]:
    cause = " ".join(filter(None, (notice.cause, notice.cause_memory)))
    why = f" ({': '.join(filter(None, (cause, notice.reason)))})" if cause and cause != "erased" else ""
    if notice.type == "affected":
        what = f"{notice.decision} was served {notice.memory}, now {notice.status}{why}"
    elif notice.type == "erased":
        what = f"{notice.memory or notice.decision or 'a name'} by {notice.erasure}"
    else:
        what = f"{notice.memory} {notice.status}{why}  {notice.text or ''}"
    cells = (
        Styled(notice.cursor.ljust(14), "dim"),
        Styled(notice.type.ljust(11), _COLOURS.get(notice.type, "")),
        what.rstrip(),
    )
    yield terminal.joined(*cells)
