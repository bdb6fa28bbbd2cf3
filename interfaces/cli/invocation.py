"""`@verb`, which makes a function a command, and the `Invocation` that the function is given."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import click

import mnemolog
from mnemolog.events.errors import NotFound
from mnemolog.interfaces.cli import parameters, settings, terminal
from mnemolog.interfaces.cli.settings import Settings

Result = TypeVar("Result")


class Invocation:
    """One run of a verb: its settings, its ledger, and where its result goes."""

    def __init__(self, context: click.Context, *, creates: bool) -> None:
        self.settings = Settings.of(context)
        self._context = context
        self._creates = creates
        self._may_create_space = True

    @cached_property
    def ledger(self) -> "mnemolog.Ledger":
        """Opened on first use, and closed when the verb ends."""
        return self._open(create_space=self._may_create_space)

    @property
    def existing_ledger(self) -> "mnemolog.Ledger":
        """For a verb whose answer about a new, empty space would pass for the truth."""
        self._may_create_space = self.settings.space is None
        return self.ledger

    def _open(self, create_space: bool) -> "mnemolog.Ledger":
        from mnemolog.ledger.opening import default_folder

        given = self.settings
        if given.ledger and not self._creates and "://" not in given.ledger:
            _require_ledger_in(Path(given.ledger).expanduser())
        opened = mnemolog.open(
            given.ledger or default_folder(),
            database=given.database,
            space=given.space,
            actor=given.actor,
            token=given.token,
            master_key_file=given.master_key_file,
            create_space=create_space,
        )
        return self._context.with_resource(opened)

    def show(self, result: Result, view: Callable[[Result], Iterable[str]]) -> None:
        """Print a result as JSON, or as the lines that `view` makes of it with `terminal`'s helpers."""
        if self.settings.json:
            terminal.print_json(result)
        else:
            terminal.print_lines(view(result))


def _require_ledger_in(folder: Path) -> None:
    """Opening would create one, and then answer as if all had been forgotten."""
    from mnemolog.ledger.backends.embedded import FILE_NAME

    if (folder / FILE_NAME).exists() or folder.is_file():
        return
    if not folder.is_dir() or any(folder.iterdir()):
        raise NotFound(f"there is no ledger in {folder}: check the path, or start one there with `remember`")
    terminal.note(f"{folder} was empty, so this is a new ledger.")


class Verb(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        own = [option for option in self.params if not isinstance(option, settings.SharedOption)]
        if records := [record for option in own if (record := option.get_help_record(ctx))]:
            with formatter.section("Options"):
                formatter.write_dl(records)
        formatter.write_paragraph()
        formatter.write_text(
            "Every verb also takes --json, --ledger, --database, --space, --actor, --token"
            " and --master-key-file."
        )


def verb(
    name: str | None = None,
    *,
    call: str | None = None,
    omit: Collection[str] = (),
    creates: bool = False,
) -> Callable[[Callable[..., None]], click.Command]:
    """Make `function(invocation, **arguments)` a command. Its docstring is its help, and needs an example.

    With `call`, it takes the arguments of that `Ledger` method, but for `omit`, and is passed those that
    were given. `@click.option` and `@click.argument` add more. Only a verb that `creates` may start a
    ledger in a folder that has none.
    """

    def build(function: Callable[..., None]) -> click.Command:
        derived = parameters.of_call(call, omit) if call else []

        @click.pass_context
        def run(context: click.Context, /, **arguments: Any) -> None:
            for parameter in derived:
                if arguments[parameter.name or ""] in (None, ()):
                    del arguments[parameter.name or ""]
            function(Invocation(context, creates=creates), **arguments)

        spelled = name or function.__name__.replace("_", "-")
        command = click.command(spelled, cls=Verb, params=list(derived))(function)
        command.params += settings.options()
        command.callback = run
        return command

    return build
