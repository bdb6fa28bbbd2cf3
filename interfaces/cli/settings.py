"""The options that every verb shares. They may come before or after it, or from the environment."""

from dataclasses import dataclass, field

import click

from mnemolog.storage.environment import setting

_FLAGS = {
    "ledger": ("TARGET", "A folder, kafka://host:port or http://host:port."),
    "database": ("URL", "A cluster's postgresql:// address."),
    "space": ("NAME", "The tenant to work in."),
    "actor": ("NAME", "Act as this actor, not as the owner."),
    "token": ("TOKEN", "Act as this token's actor."),
    "master_key_file": ("FILE", "The key that wraps the vault."),
}
_KEY = "mnemolog.settings"
# Click gives options of one name one value, and a verb's `--by` is named `actor` too.
_PREFIX = "shared_"


@dataclass(frozen=True)
class Settings:
    ledger: str | None = None
    database: str | None = field(default=None, repr=False)
    space: str | None = None
    actor: str | None = None
    token: str | None = field(default=None, repr=False)
    master_key_file: str | None = None
    json: bool = False

    @classmethod
    def of(cls, context: click.Context) -> "Settings":
        given = context.meta.get(_KEY, {})
        unset = _FLAGS.keys() - given.keys()
        if "actor" in given or "token" in given:  # Two ways to say who acts: a flag replaces both.
            unset -= {"actor", "token"}
        return cls(**{name: setting(name.upper()) for name in unset} | given)


class SharedOption(click.Option):
    """Stored for the whole command line, wherever on it the option stands."""


def options() -> list[click.Parameter]:
    flags = [
        SharedOption(
            [f"--{name.replace('_', '-')}", _PREFIX + name],
            metavar=metavar,
            help=f"{help}  [MNEMOLOG_{name.upper()}]",
            expose_value=False,
            callback=_store,
        )
        for name, (metavar, help) in _FLAGS.items()
    ]
    json = SharedOption(
        ["--json", f"{_PREFIX}json"],
        is_flag=True,
        help="Print the result as JSON, and nothing else.",
        expose_value=False,
        callback=_store,
    )
    return [*flags, json]


def _store(context: click.Context, option: click.Parameter, value: str | bool | None) -> None:
    if value == "":  # Most likely an unset shell variable, which must not mean "the owner" or "the default".
        raise click.BadParameter("it is empty")
    if value:
        context.meta.setdefault(_KEY, {})[str(option.name).removeprefix(_PREFIX)] = value
