"""Turns a `Ledger` method's signature into a verb's arguments and options, so the two cannot drift apart."""

import inspect
import json
import sys
from collections.abc import Collection, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import click
import webencodings

import mnemolog
from mnemolog.interfaces.cli import glossary

# `--actor` already says who is acting.
_SPELLINGS = {
    "actor": ["--by"],
    "subjects": ["--subject", "--subjects"],
    "tags": ["--tag", "--tags"],
    "ids": ["--id", "--ids"],
}
_FROM_STDIN = {"text", "query", "outcome"}


class JsonObject(click.ParamType):
    name = "json"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            self.fail(f'it must be a JSON object, like {{"ticket": 42}}: {error}', param, ctx)


class TextOrStdin(click.ParamType):
    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value != "-":
            return value
        try:
            text, _ = webencodings.decode(sys.stdin.buffer.read(), "utf-8", errors="strict")
        except UnicodeDecodeError as error:
            self.fail(f"standard input is not UTF-8 text, at byte {error.start}", param, ctx)
        return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")


def of_call(call: str, omit: Collection[str]) -> list[click.Parameter]:
    """Positional in Python is positional here. The ledger checks the values."""
    method = getattr(mnemolog.Ledger, call)
    hints = get_type_hints(method)
    return [
        _parameter(call, parameter, _without_none(hints[name]))
        for name, parameter in inspect.signature(method).parameters.items()
        if name not in ("self", "progress", *omit)
    ]


def _parameter(call: str, parameter: inspect.Parameter, hint: Any) -> click.Parameter:
    name = parameter.name
    is_list = get_origin(hint) in (Sequence, list)
    type = _click_type(name, get_args(hint)[0] if is_list else hint)
    is_required = parameter.default is parameter.empty
    if parameter.kind != parameter.KEYWORD_ONLY:
        return click.Argument([name], type=type, required=is_required, nargs=-1 if is_list else 1)

    flag = name.replace("_", "-")
    metavar, help = glossary.explain(call, name)
    help = help or _description_in(parameter.annotation)
    if hint is bool:
        spelling = f"--{flag}" if parameter.default is False else f"--{flag}/--no-{flag}"
        return click.Option([spelling, name], is_flag=True, default=None, help=help)
    if isinstance(type, click.Choice):
        help += f" One of: {', '.join(type.choices)}."
    if is_list:
        help += " Repeatable."
    if parameter.default and not is_required:
        help += f"  [default: {parameter.default}]"
    spellings = _SPELLINGS.get(name, [f"--{flag}"])
    extra: dict[str, Any] = {"required": True} if is_required else {}
    return click.Option([*spellings, name], type=type, multiple=is_list, metavar=metavar, help=help, **extra)


def _description_in(annotation: Any) -> str:
    """What an argument's declaration says of it, for one that the glossary does not have."""
    return next(filter(None, (getattr(each, "description", None) for each in get_args(annotation))), "")


def _without_none(hint: Any) -> Any:
    if get_origin(hint) in (Union, UnionType):
        others = [member for member in get_args(hint) if member is not NoneType]
        return others[0] if len(others) == 1 else str
    return hint


def _click_type(name: str, hint: Any) -> click.ParamType:
    if get_origin(hint) is Literal:
        return click.Choice(get_args(hint))
    if get_origin(hint) in (Mapping, dict):
        return JsonObject()
    if name in _FROM_STDIN:
        return TextOrStdin()
    return {bool: click.BOOL, int: click.INT, float: click.FLOAT}.get(hint, click.STRING)
