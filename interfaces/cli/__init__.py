"""The `mnemolog` command."""

import click

from mnemolog.interfaces.cli.worker import worker


@click.group(commands=[worker])
def main() -> None:
    """Shared memory for AI agents that can be corrected, replayed and erased."""
