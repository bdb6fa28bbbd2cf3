"""Verbs for backups and master keys. They need the store itself, not a server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.proofs import SignedFile
from mnemolog.ledger.backup.results import Backup, KnownBackup, Restored, Rotation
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
    ledger = cli.existing_ledger
    with terminal.progress("Backing up") as progress:
        written = ledger.backup(folder, progress=progress)
    cli.show(written, _backed_up)
    if written.other_spaces and not cli.settings.json:
        others = views.count(written.other_spaces, "other space")
        terminal.note(f"This store has {others}: back up each with --space, to a folder of its own.")


@verb(call="backups")
def backups(cli: Invocation) -> None:
    """List the backups that the ledger has made.

    \b
    Example:
      mnemolog backups
    """
    cli.show(cli.existing_ledger.backups(), _backups)


@verb()
def replace_backup_keys(cli: Invocation) -> None:
    """Give every backup keys that lack what was erased.

    Each keeps its log, and restores as before, with every erasure in force.

    \b
    Example:
      mnemolog replace-backup-keys
    """
    cli.show(cli.existing_ledger.replace_backup_keys(), _backups)


@verb(call="forget_backup")
def forget_backup(cli: Invocation, **arguments: Any) -> None:
    """Declare a backup gone, so no erasure waits for it.

    It deletes no file.

    \b
    Example:
      mnemolog forget-backup b_5f1d7c0a92be4e63
    """
    cli.show(cli.existing_ledger.forget_backup(**arguments), _backups)


@verb(call="accept_tokens")
def accept_tokens(cli: Invocation, **arguments: Any) -> None:
    """Let restored tokens work, and list those that wait.

    Leave out each actor whose token was revoked or rotated after the backup.

    \b
    Example:
      mnemolog accept-tokens triage billing
    """
    waiting = cli.existing_ledger.accept_tokens(**arguments)
    cli.show(waiting, lambda waiting: _waiting_tokens(waiting) if waiting else ["No token waits."])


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
@click.option("--accept-tokens", is_flag=True, help="Let its tokens work at once, as when moving a ledger.")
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
    if restored.tokens_to_accept:
        yield from _waiting_tokens(restored.tokens_to_accept)


def _waiting_tokens(names: list[str]) -> Iterator[str]:
    return terminal.paragraph(f"These actors' tokens wait for `mnemolog accept-tokens`: {', '.join(names)}")


def _backups(found: list[KnownBackup]) -> Iterator[str]:
    rows: terminal.Rows = (
        [views.identifier(each.id), str(each.position), views.moment(each.made_at) or "", each.folder]
        for each in found
    )
    return views.or_else(terminal.table(["ID", "POSITION", "AT", "FOLDER"], rows), "No backups.")


def _rotated(rotation: Rotation) -> Iterator[str]:
    key = f"the master key {rotation.master_key}" if rotation.master_key else "no master key"
    yield f"Now under {key}: {views.count(rotation.spaces, 'space')}. Back up again, to replace keys.jsonl."
