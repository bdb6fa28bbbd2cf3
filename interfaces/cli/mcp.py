"""`mnemolog mcp`: memory tools for the client that started this process."""

from contextlib import closing

import click

from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.interfaces.cli import terminal
from mnemolog.interfaces.cli.bridge import host_settings
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.logs import logging_to_stderr

# Clients commonly give up on a call after a minute, and the model should hear why first.
_TIMEOUT_SECONDS = 20


@verb(creates=True)
@click.option(
    "--scope", metavar="PATH", help="The one scope that the model can read and write, with all below."
)
@click.option("--also-read", multiple=True, metavar="PATH", help="Another that it may read. Repeatable.")
@click.option("--budget", type=int, metavar="N", help="The most characters in a context, unless it asks.")
@click.option(
    "--read-only", is_flag=True, help="Offer no tool that changes memory. Reads are still recorded."
)
def mcp(cli: Invocation, **options: object) -> None:
    """Serve memory tools to an MCP client on stdio.

    It acts as the agent `mcp`, or --actor, created on first use, or as the agent of --token.
    It never acts as a person.

    \b
    Example:
      mnemolog mcp --ledger ~/memory --actor coder --scope projects/harbor
    """
    from mnemolog.integrations.hosts.host import Host
    from mnemolog.integrations.hosts.settings import HostSettings

    try:
        from mnemolog.interfaces.mcp.server import serve_stdio
    except ModuleNotFoundError as error:
        raise Unavailable(f"this needs Mnemolog's extra `mcp`, and {error.name} is not installed") from None

    given = {name: value for name, value in options.items() if value not in (None, ())}
    if given.get("scope") == "":  # As when a variable was not set.
        raise click.BadParameter("it is empty", param_hint="--scope")
    settings = HostSettings.of({"agent": "mcp", "timeout": _TIMEOUT_SECONDS, **host_settings(cli), **given})
    with logging_to_stderr("text", "mnemolog.server"), closing(Host(settings)) as host:
        try:
            host.agent()  # Wrong settings end it here, where whoever set it up will see why.
        except (Unavailable, OutcomeUnknown) as error:
            terminal.note(f"Starting without the ledger, which each call will try again: {error}")
        serve_stdio(host)
