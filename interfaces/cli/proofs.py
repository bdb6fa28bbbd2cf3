"""Verbs for signed statements, which can be checked away from the ledger."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import mnemolog
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.privacy.results import Certificate, Checkpoint

# Some ten million ids.
_MAX_FILE_BYTES = 512 * 1024 * 1024


class SignedFile(click.ParamType):
    """A certificate or checkpoint, in whichever Unicode encoding a shell saved it."""

    name = "file"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            with click.open_file(value if value == "-" else str(Path(value).expanduser()), "rb") as file:
                statement = json.loads(file.read(_MAX_FILE_BYTES), object_pairs_hook=_without_repeats)
        except OSError as error:
            self.fail(f"cannot read {value}: {error.strerror}", param, ctx)
        except (ValueError, RecursionError) as error:
            self.fail(f"{value} is not JSON as Mnemolog wrote it: {error}", param, ctx)
        if not isinstance(statement, dict):
            self.fail(f"{value} is not a JSON object", param, ctx)
        return statement


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader would see the first of two values, and the signature would be checked on the last."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a field is repeated")
    return fields


@verb(call="certificate")
def certificate(cli: Invocation, **arguments: Any) -> None:
    """Check each store after an erasure, and print a signed statement.

    \b
    Example:
      mnemolog certificate x_5f1d7c0a92be4e63 > certificate.json
    """
    signed = cli.existing_ledger.certificate(**arguments)
    cli.show(signed, _as_a_file)
    if not signed.complete and not cli.settings.json:
        terminal.note(f"It says that the erasure is incomplete: see `mnemolog erasure {signed.erasure}`.")


@verb()
@click.argument("file", type=SignedFile())
@click.option("--public-key", required=True, metavar="KEY", help="What `public-key` printed for its ledger.")
def check_certificate(cli: Invocation, file: dict[str, Any], public_key: str) -> None:
    """Check a certificate's signature, with no ledger.

    Exits with 1 if it was altered, was signed with another key, or says that the erasure is incomplete.

    \b
    Example:
      mnemolog check-certificate certificate.json --public-key "$KEY"
    """
    checked = mnemolog.check_certificate(file, public_key)
    cli.show(checked, _certificate)
    if not checked.complete:
        raise click.ClickException("the certificate is authentic, but says that the erasure is incomplete")


@verb(call="public_key")
def public_key(cli: Invocation) -> None:
    """Print the key that checks certificates and checkpoints.

    \b
    Example:
      mnemolog public-key > ledger.pub
    """
    cli.show(cli.ledger.public_key(), lambda key: [terminal.one_line(key)])


@verb(call="checkpoint")
def checkpoint(cli: Invocation) -> None:
    """Print the chain's head, signed, for `verify --checkpoint`.

    Keep it where whoever runs the ledger cannot change it.

    \b
    Example:
      mnemolog checkpoint > checkpoint.json
    """
    cli.show(cli.ledger.checkpoint(), _as_a_file)


def _as_a_file(signed: Certificate | Checkpoint) -> list[str]:
    return json.dumps(signed.model_dump(), indent=2).splitlines()


def _certificate(signed: Certificate) -> Iterator[str]:
    state = Styled("complete", "green") if signed.complete else Styled("incomplete", "yellow")
    yield terminal.joined(views.identifier(signed.erasure), Styled("authentic", "green"), state)
    erased = [
        views.memories_count(len(signed.memories)),
        views.count(len(signed.decisions), "decision"),
        views.count(len(signed.actor_names), "actor's name", "actors' names"),
    ]
    kept = len(signed.kept_decisions)
    yield from terminal.fields(
        [
            ("erased", f"{', '.join(erased)}; {views.count(len(signed.destroyed_keys), 'key')} destroyed"),
            ("kept", f"the text of {views.count(kept, 'decision')} that saw them" if kept else None),
            ("also kept", f"{len(signed.kept):,} that may concern the request" if signed.kept else None),
            ("to clear", views.count(n, "host session") if (n := signed.sessions_to_clear) else None),
            ("case", signed.case),
            ("by", signed.cause),
            ("at", f"{signed.erased_at}, position {signed.position}"),
            ("issued", signed.issued_at),
        ],
        indent=2,
    )
    yield from ("", "Checked:")
    verdicts = {True: Styled("passed", "green"), False: Styled("failed", "red")}
    rows: terminal.Rows = ([verdicts[check.passed], check.store, check.method] for check in signed.checks)
    yield from terminal.table([], rows, indent=2)
    yield from ("", "Not reached:")
    for limit in signed.not_reached:
        yield from terminal.hanging("  - ", limit)
