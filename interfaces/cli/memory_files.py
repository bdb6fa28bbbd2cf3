"""Verbs for a host's own files: the memory that it loads, and the persona that says how to use it."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mnemolog.events.errors import Conflict, Unavailable
from mnemolog.interfaces.cli import terminal
from mnemolog.interfaces.cli.invocation import Invocation, verb

if TYPE_CHECKING:
    from mnemolog import Ledger
    from mnemolog.integrations.hosts.file_entries import HostName
    from mnemolog.integrations.hosts.memory_files import MemoryFiles, Synced

_WATCH_SECONDS = 2


@verb()
@click.argument("host", type=click.Choice(["hermes", "openclaw"]))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--scope", metavar="PATH", help="The scope that the files show, and that edits go to.")
@click.option("--public", multiple=True, metavar="PATH", help="Show only this scope instead. Repeatable.")
@click.option("--memory-limit", type=click.IntRange(min=1), metavar="N", help="Characters for MEMORY.md.")
@click.option("--user-limit", type=click.IntRange(min=1), metavar="N", help="Characters for USER.md.")
@click.option("--watch", is_flag=True, help="Go on syncing until interrupted.")
@click.option("--dry-run", is_flag=True, help="List the edits that would be proposed, and change nothing.")
def sync_files(
    cli: Invocation,
    host: "HostName",
    folder: Path,
    scope: str | None,
    public: tuple[str, ...],
    memory_limit: int | None,
    user_limit: int | None,
    watch: bool,
    dry_run: bool,
) -> None:
    """Bring a host's MEMORY.md and USER.md up to date.

    What someone else wrote there is proposed, and waits in `pending`. The files are then rewritten
    with one line a memory. From then on, an erasure is complete only once a sync has followed it.

    \b
    Examples:
      mnemolog sync-files openclaw ~/.openclaw/workspace --dry-run
      mnemolog sync-files hermes ~/.hermes/memories --watch
    """
    from mnemolog.integrations.hosts.identity import as_agent
    from mnemolog.integrations.hosts.memory_files import MemoryFiles

    limits = {name: size for name, size in (("MEMORY.md", memory_limit), ("USER.md", user_limit)) if size}
    files = MemoryFiles(host, folder, scope=scope, public=public or None, limits=limits)
    if dry_run:
        edits = [{"file": e.file, "action": e.action, "text": e.text} for e in files.edits(cli.ledger)]
        cli.show(edits, _edits)
    elif watch:
        _watch(cli, files, as_agent(cli.ledger, host))
    elif synced := files.sync(as_agent(cli.ledger, host)):
        cli.show(synced, _synced)


@verb()
def guidance(cli: Invocation) -> None:
    """Print the paragraph for SOUL.md or AGENTS.md on using memory.

    It ranks injected memory against the model's other sources, and asks for feedback on it.

    \b
    Example:
      mnemolog guidance >> ~/.openclaw/workspace/AGENTS.md
    """
    from mnemolog.integrations.hosts.wording import GUIDANCE

    if cli.settings.json:
        terminal.print_json({"text": GUIDANCE})
    else:
        click.echo(f"\n{GUIDANCE}")


def _watch(cli: Invocation, files: "MemoryFiles", agent: "Ledger") -> None:
    is_waiting = False
    while True:
        try:
            synced, is_waiting = files.sync(agent), False
            if synced and (synced.proposed or any(file.changed for file in synced.files)):
                cli.show(synced, _synced)
        except (Unavailable, Conflict) as error:
            if not is_waiting:
                terminal.note(f"Waiting: {error}")
            is_waiting = True
        time.sleep(_WATCH_SECONDS)


def _edits(edits: list[dict[str, str]]) -> Iterator[str]:
    for edit in edits:
        yield terminal.joined(edit["file"].ljust(9), edit["action"].ljust(6), edit["text"])
    yield f"A dry run: {len(edits)} to propose, and nothing was changed."


def _synced(synced: "Synced") -> Iterator[str]:
    for file in synced.files:
        size = f"{len(file.memories)} in {file.characters:,} of {file.limit:,} characters"
        rest = f"; {file.left_out} more did not fit" if file.left_out else ""
        yield terminal.joined(file.path, "written" if file.changed else "unchanged", size + rest)
    if synced.proposed:
        yield f"{len(synced.proposed)} proposed from the files: see `mnemolog pending`."
    yield terminal.joined("Erasures wait for the consumer", synced.consumer)
