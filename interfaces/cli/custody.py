"""Verbs for backups and master keys. They need the store itself, not a server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.proofs import SignedFile
from mnemolog.ledger.backup.results import Backup, Restored, Rotation
from mnemolog.storage import keyring


def _not_empty(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value == "":  # Most likely an unset shell variable, which must not mean "here" or "no key".
        raise click.BadParameter("it is empty")
    return value


@verb()
@click.argument("folder", callback=_not_empty)
def backup(cli: Invocation, folder: str) -> None:
    """Write one space to a folder, while writes go on.

    log.jsonl is sealed, and safe to keep for ever. keys.jsonl opens it: keep only the latest.

    \b
    Example:
      mnemolog backup /backups/memory
    """
    ledger = cli.ledger
    with terminal.progress("Backing up") as progress:
        written = ledger.backup(folder, progress=progress)
    cli.show(written, _backed_up)
    if written.other_spaces and not cli.settings.json:
        others = views.count(written.other_spaces, "other space")
        terminal.note(f"This store has {others}: back up each with --space, to a folder of its own.")


@verb(creates=True)
@click.argument("folder", callback=_not_empty)
@click.option(
    "--certificate",
    "certificates",
    type=SignedFile(),
    multiple=True,
    help="An erasure that is newer than keys.jsonl, to apply again first. Repeatable.",
)
@click.option("--accept-loss", is_flag=True, help="Erase the events that keys.jsonl is too old to open.")
def restore(cli: Invocation, folder: str, **arguments: Any) -> None:
    """Fill an empty ledger from a backup.

    Ids, positions, replays and the chain stay the same, on either back end.

    \b
    Examples:
      mnemolog restore /backups/memory --ledger ./memory
      mnemolog restore /backups/january --ledger ./memory --certificate dana.json
    """
    from mnemolog.ledger.backup.restoring import check_backup

    # Opening makes a ledger, which a refused backup must not leave behind.
    check_backup(Path(folder).expanduser(), arguments["certificates"])
    ledger = cli.ledger
    with terminal.progress("Restoring") as progress:
        restored = ledger.restore(folder, **arguments, progress=progress)
    cli.show(restored, _restored)


@verb()
@click.argument("file", callback=_not_empty)
def new_master_key(cli: Invocation, file: str) -> None:
    """Write a new master key to a file that only you can read.

    It never replaces a file. Without the key, a ledger that it wraps cannot be opened, nor its backups.

    \b
    Example:
      mnemolog new-master-key master.key && mnemolog rotate-master-key master.key
    """
    made = {"file": file, "master_key": keyring.create_key_file(file)}
    cli.show(made, lambda made: terminal.paragraph(f"Wrote the master key {made['master_key']} to {file}"))


@verb()
@click.argument("file", required=False, callback=_not_empty)
@click.option("--remove", is_flag=True, help="Use no master key from now on.")
def rotate_master_key(cli: Invocation, file: str | None, remove: bool) -> None:
    """Wrap every space of the store under the first key in FILE.

    The key that is in use now, if there is one, is given by --master-key-file.

    \b
    Example:
      mnemolog rotate-master-key new.key --master-key-file old.key
    """
    if remove == (file is not None):
        raise click.UsageError("give either FILE or --remove")
    cli.show(cli.ledger.rotate_master_key(file), _rotated)


def _backed_up(written: Backup) -> Iterator[str]:
    yield f"Backed up {views.count(written.position, 'event')}"
    yield from terminal.fields([("head", written.head), ("log", written.log), ("keys", written.keys)])


def _restored(restored: Restored) -> Iterator[str]:
    yield f"Restored to position {restored.position}"
    yield f"head {restored.head}"
    if restored.erased_again:
        yield f"Memories and decisions erased again: {restored.erased_again:,}"


def _rotated(rotation: Rotation) -> Iterator[str]:
    key = f"the master key {rotation.master_key}" if rotation.master_key else "no master key"
    yield f"Now under {key}: {views.count(rotation.spaces, 'space')}. Back up again, to replace keys.jsonl."
