"""Verbs that write memories, and end them."""

from typing import Any

from mnemolog.interfaces.cli import views
from mnemolog.interfaces.cli.invocation import Invocation, verb


@verb(call="remember", creates=True)
def remember(cli: Invocation, **arguments: Any) -> None:
    """Store a memory.

    A TEXT of - is read from standard input.

    \b
    Examples:
      mnemolog remember "Release tests passed" --scope release --source ci:run-990
      mnemolog remember "Ship on Friday" --kind inference --derived-from ID
      mnemolog remember - --kind source < contract.txt
    """
    cli.show(cli.ledger.remember(**arguments), views.written)
