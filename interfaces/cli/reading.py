"""Verbs that read memories."""

from typing import Any

from mnemolog.interfaces.cli import views
from mnemolog.interfaces.cli.invocation import Invocation, verb


@verb(call="get")
def show(cli: Invocation, id: str) -> None:
    """Show one memory in full, whatever its status.

    \b
    Example:
      mnemolog show m_5f1d7c0a92be4e63
    """
    cli.show(cli.ledger.get(id), views.memory)


@verb(call="recall")
def recall(cli: Invocation, **arguments: Any) -> None:
    """Search what holds now, best match first.

    \b
    Example:
      mnemolog recall "notice period" --scope clients/harbor-lane --limit 3
    """
    cli.show(cli.ledger.recall(**arguments), views.memories)
