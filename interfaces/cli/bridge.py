"""`mnemolog bridge`: what a host's plugin runs."""

import sys
from pathlib import Path
from typing import Any

import click

from mnemolog.interfaces.cli.invocation import Invocation, verb


def host_settings(cli: Invocation) -> dict[str, Any]:
    """The options that every verb takes, as a plugin's settings."""
    names = ("ledger", "database", "space", "token", "master_key_file")
    given = {name: getattr(cli.settings, name) for name in names} | {"agent": cli.settings.actor}
    return {name: value for name, value in given.items() if value is not None}


@verb()
@click.option(
    "--settings",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A plugin's settings, as JSON. They replace --ledger and the like.",
)
def bridge(cli: Invocation, settings: Path | None) -> None:
    """Serve a host's plugin, in JSON lines on stdin and stdout.

    The plugins that `install` sets up start this themselves. It acts as an agent, never as the owner.

    \b
    Example:
      echo '{"id": 1, "method": "tools"}' | mnemolog bridge
    """
    from mnemolog.integrations.hosts.bridge import Bridge
    from mnemolog.integrations.hosts.settings import HostSettings

    chosen = HostSettings.load(settings) if settings else HostSettings.of(host_settings(cli))
    sessions = settings.with_name(f"{settings.stem}-sessions") if settings else None
    Bridge(chosen, sessions=sessions).serve(sys.stdin.buffer, sys.stdout.buffer)
