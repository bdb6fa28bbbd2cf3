"""The top-level command: it finds verbs, lists them, and turns every failure into one message."""

import io
import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NoReturn

import click

from mnemolog.events.errors import MnemologError
from mnemolog.interfaces.cli import settings, terminal

_INTERRUPTED = 130
# The names of the two calls whose verbs are spelled otherwise.
_ALIASES = {"get": "show", "memories": "list"}


class Verbs(click.Group):
    def __init__(self, name: str, sections: Mapping[str, Sequence[str]], help: str) -> None:
        super().__init__(
            name,
            help=help,
            params=settings.options(),
            subcommand_metavar="VERB [ARGS]...",
            context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
        )
        click.version_option(package_name="mnemolog", message="mnemolog %(version)s")(self)
        self._sections = {
            heading: {entry.partition(".")[2]: entry.partition(".")[0] for entry in entries}
            for heading, entries in sections.items()
        }
        self._modules = {verb: module for verbs in self._sections.values() for verb, module in verbs.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = _ALIASES.get(cmd_name, cmd_name.replace("_", "-"))
        if name not in self._modules:
            return None
        defined = vars(import_module(f"{__package__}.{self._modules[name]}")).values()
        return next(found for found in defined if isinstance(found, click.Command) and found.name == name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if command := self.get_command(ctx, args[0]):
            return command.name, command, args[1:]
        if ctx.resilient_parsing:
            return None, None, args[1:]
        from difflib import get_close_matches

        similar = get_close_matches(args[0], self._modules, n=1)
        suggestion = f" Did you mean {similar[0]!r}?" if similar else ""
        raise click.UsageError(f"No such verb {args[0]!r}.{suggestion}", ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._modules))
        room = formatter.width - width - 4
        for heading, verbs in self._sections.items():
            commands = {verb: command for verb in verbs if (command := self.get_command(ctx, verb))}
            with formatter.section(heading):
                formatter.write_dl(
                    [(verb.ljust(width), found.get_short_help_str(room)) for verb, found in commands.items()]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # Here a full disk or a closed pipe can still be reported.
        except KeyboardInterrupt:
            raise click.Abort from None
        return result

    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        if sys.stdout is None:
            sys.exit("Error: standard output is closed")
        sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # Closed, it reads as empty.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        kwargs["standalone_mode"] = False
        try:
            status = super().main(*args, **kwargs)
        except click.exceptions.NoArgsIsHelpError as asked:
            click.echo(asked.format_message())
            sys.exit(0)
        except click.Abort:
            _fail("interrupted", _INTERRUPTED)
        except click.ClickException as error:
            _fail(_explain(error), error.exit_code)
        except MnemologError as error:
            _fail(f"{error} ({error.code})")
        except Exception as error:
            if os.environ.get("MNEMOLOG_DEBUG"):
                raise
            _fail(_explain_fault(error))
        sys.exit(status if isinstance(status, int) else 0)


def _explain(error: click.ClickException) -> str:
    message = " ".join(error.format_message().split())
    if isinstance(error, click.NoSuchOption) and not re.fullmatch(r"--?[a-zA-Z][\w-]*", error.option_name):
        message = "An argument starts with a dash, as an option does: put it last, after a lone `--`."
    if isinstance(error, click.UsageError) and error.ctx:
        stop = "" if message.endswith((".", "?", "?)")) else "."
        return f"{message}{stop} See `{error.ctx.command_path} --help`."
    return message


def _explain_fault(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # Its own message may quote what a user typed, and stderr is often a log.
    return f"an unexpected {type(error).__name__}: run it again with MNEMOLOG_DEBUG=1 to see where"


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"Error: {terminal.one_line(message)}", err=True)
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print a second message.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
