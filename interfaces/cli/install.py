"""`mnemolog install`: sets up a host's plugin."""

import getpass
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from mnemolog.events.errors import Invalid
from mnemolog.interfaces.cli import terminal
from mnemolog.interfaces.cli.bridge import host_settings
from mnemolog.interfaces.cli.invocation import Invocation, verb

if TYPE_CHECKING:
    from mnemolog.integrations.hosts.settings import HostSettings

_SETTINGS_FILE = "mnemolog.json"
# They belong to one ledger, and are never carried over to another.
_OF_THE_LEDGER = ("database", "space", "token", "tokens", "master_key_file")


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [each.rpartition("=") for each in given]
    if not all(left and right for left, _, right in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {left: right for left, _, right in pairs}


@verb()
@click.argument("host", type=click.Choice(["hermes", "openclaw"]))
@click.option("--home", type=click.Path(file_okay=False, path_type=Path), help="The host's own folder.")
@click.option("--scope", help="The one scope that the agent can read and write, with all below.")
@click.option("--also-read", multiple=True, metavar="PATH", help="Another that it may read. Repeatable.")
@click.option("--public", multiple=True, metavar="PATH", help="A scope for every sender to read. Repeatable.")
@click.option(
    "--trust-senders/--no-trust-senders",
    default=None,
    help="Give unlisted senders, and the synced files, all of its memory.",
)
@click.option("--budget", type=int, help="The most characters of memory for each turn.")
@click.option(
    "--person",
    "people",
    multiple=True,
    metavar="SENDER=NAME",
    callback=_pairs,
    help="Let a sender, such as telegram:4711, give chat commands as this person.",
)
@click.option(
    "--person-token",
    "tokens",
    multiple=True,
    metavar="NAME=TOKEN",
    callback=_pairs,
    help="A person's token. Needed where the agent has one.",
)
@click.option("--people-only/--no-people-only", default=None, help="Give no memory to any other sender.")
@click.option("--capture/--no-capture", default=None, help="Store each turn as raw text, under retention.")
@click.option("--sync-files/--no-sync-files", default=None, help="Keep MEMORY.md and USER.md up to date.")
@click.option("--read-only/--no-read-only", default=None, help="Offer no tool that changes memory.")
def install(cli: Invocation, host: str, home: Path | None, **options: Any) -> None:
    """Give an agent host this ledger as its memory.

    The agent is the --token's, or else --actor, by default named after the host and created now.
    Run it again to change a setting or after an upgrade: what you leave out stays as it was.

    \b
    Example:
      mnemolog install hermes --ledger ./memory --person telegram:4711=ana
    """
    from mnemolog.integrations.hosts.host import Host
    from mnemolog.integrations.hosts.identity import confined
    from mnemolog.integrations.hosts.settings import HostSettings

    installer = import_module(f"mnemolog.integrations.hosts.{host}.install")
    home = (home or installer.default_home()).expanduser().absolute()
    file = home / _SETTINGS_FILE
    given = host_settings(cli) | {
        name: value for name, value in options.items() if value not in (None, {}, ())
    }
    if file.exists():
        earlier = HostSettings.load(file).model_dump(exclude_unset=True)
    else:
        earlier = _first_settings(host, installer, home, given)
    settings = HostSettings.of(_merged(earlier, given))

    with closing(Host(settings)) as connection:
        agent = confined(connection.agent(), settings, None).whoami().name
        for name in set(settings.people.values()):
            connection.person(name)
    # Neither the host's PYTHONPATH nor its working folder may decide what `mnemolog` means.
    command = [sys.executable, "-E", "-P", "-m", "mnemolog", "bridge", "--settings", str(file)]
    try:
        lines = [*_described(settings, agent, file), *installer.install(home, command, settings)]
        settings.save(file)
    except OSError as error:
        raise Invalid(f"cannot write {error.filename or home}: {error.strerror}") from None
    result = {"host": host, "home": str(home), "settings": str(file), "agent": agent, "notes": lines}
    cli.show(result, lambda _: map(terminal.one_line, lines))


def _first_settings(host: str, installer: ModuleType, home: Path, given: dict[str, Any]) -> dict[str, Any]:
    from mnemolog.ledger.opening import default_folder

    first: dict[str, Any] = {"ledger": str(default_folder()), "agent": host}
    # A host that runs as a service will not have this shell's environment.
    if embedder := os.environ.get("MNEMOLOG_EMBEDDER"):
        first["embedder"] = embedder
    if "token" not in given:  # Whoever is at the terminal can open the ledger anyway.
        first["people"] = {installer.TERMINAL_SENDER: _login_name(unless=(given.get("agent", host), "owner"))}
    if hasattr(installer, "syncs_by_default") and not given.get("people_only"):
        first["sync_files"] = installer.syncs_by_default(home)
    return first


def _login_name(unless: tuple[str, ...]) -> str:
    """In a container, the account may have no name, or the host's own."""
    with suppress(OSError, KeyError):
        if (name := getpass.getuser()) not in unless:
            return name
    return "operator"


def _merged(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    given = {
        name: str(Path(value).expanduser().absolute())
        if name in ("ledger", "master_key_file") and "://" not in value
        else value
        for name, value in given.items()
    }
    if given.get("ledger", earlier.get("ledger")) != earlier.get("ledger"):
        earlier = {name: value for name, value in earlier.items() if name not in _OF_THE_LEDGER}
    return (
        earlier | given | {name: earlier.get(name, {}) | given.get(name, {}) for name in ("people", "tokens")}
    )


def _described(settings: "HostSettings", agent: str, file: Path) -> Iterator[str]:
    yield f"The agent is {agent}, in {settings.ledger}. Its settings are in {file}."
    for sender, name in settings.people.items():
        yield f"Chat commands from {sender} count as {name}'s."
    if not settings.people:
        yield "Nobody can give chat commands yet: add --person SENDER=NAME."
    if not settings.trust_senders:
        public = ", ".join(settings.public) or "none yet: add --public SCOPE"
        yield f"Other senders each have a scope in {settings.senders_scope}. Public scopes: {public}."
    for scope in settings.capture_scopes if settings.capture and settings.token else ():
        rule = f"set-retention source {settings.capture_days:g} --scope {shlex.quote(scope)}"
        yield f"Captured turns are kept for ever unless an owner runs: mnemolog {rule}"
