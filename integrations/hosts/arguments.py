"""Reads what a model sent for an argument as the type that its schema gives."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mnemolog.events.errors import Invalid, TooLarge
from mnemolog.ledger.inputs import MAX_LIST_LENGTH, MAX_METADATA_BYTES

Schema = dict[str, Any]

# Matched as written: Null is a surname.
WORDS_FOR_NOTHING = {"null", "NULL", "None", "none", "undefined", "N/A", "n/a"}
# Prose, which may well be JSON or begin with a bracket.
_PROSE = {"text", "query", "outcome", "reason", "matching", "against"}
# A lone id or tag with commas is several. A name is not: "Marr, Ilse".
_SPLIT_AT_COMMAS = {"ids", "derived_from", "overrides", "tags"}
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_BROKEN_LIST = re.compile(r"""\s*(?:\[\s*["']|\[[^\]]*+\]?\s*$|\{)""")
_BRACKETED_WORD = re.compile(r"\[\w+\]")
_INTEGER, _BOOLEAN = TypeAdapter(int), TypeAdapter(bool)


def is_blank(value: object) -> bool:
    """Models fill the arguments that they do not mean, and in a strict mode they must."""
    return value.strip() in ("", "[]", "{}") if isinstance(value, str) else value in (None, [], {})


def says_nothing(value: object) -> bool:
    return isinstance(value, str) and value.strip() in WORDS_FOR_NOTHING


def read(name: str, value: Any, schema: Schema) -> Any:
    """None if it comes to nothing. What cannot be read is left for the ledger to refuse, or refused here."""
    match schema["type"]:
        case "array":
            return _list(name, value) or None
        case "object":
            return _whole(as_object(name, value)) or None
        case "integer":
            return _count(name, value) or None
        case "boolean":
            return _scalar(_BOOLEAN, value, f"{name} should be true or false")
    text = _text(name, value)
    return text.strip().lower() if "enum" in schema and isinstance(text, str) else text


def as_object(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(decoded := _decoded(value), Mapping):
        raise Invalid(f"{name} must be a JSON object")
    return decoded


def _text(name: str, value: Any) -> Any:
    if name not in _PROSE and isinstance(several := _decoded(value), list):
        if len(several) != 1:
            raise Invalid(f"{name} takes one value, not a list")
        value = several[0]
    return str(value) if type(value) in (int, float) else _whole(value)


def _list(name: str, value: Any) -> list[Any]:
    decoded = _decoded(value)
    outer = decoded if isinstance(decoded, list) else [decoded]
    if len(outer) > MAX_LIST_LENGTH:
        raise TooLarge(f"{name} has {len(outer):,} entries, over the limit of {MAX_LIST_LENGTH:,}")
    items = [item for each in map(_decoded, outer) for item in (each if isinstance(each, list) else [each])]
    # A name may start with a bracket, as "[bot] Ana" does, and a tag may be "[WIP]".
    if any(
        _BROKEN_LIST.match(str(item)) and not (name == "tags" and _BRACKETED_WORD.fullmatch(str(item)))
        for item in items
    ):
        raise Invalid(f'{name} is not a whole JSON list: write it like ["one", "two"]')
    if name in _SPLIT_AT_COMMAS and len(items) == 1 and isinstance(items[0], str):
        items = [part.strip() for part in items[0].split(",")]
    items = [_text(name, item) for item in items if not is_blank(item)]
    return [] if all(map(says_nothing, items)) else items


def _count(name: str, value: Any) -> int:
    number: int = _scalar(
        _INTEGER, None if isinstance(value, bool) else value, f"{name} should be a whole number"
    )
    return number


def _scalar(type: TypeAdapter[Any], value: Any, otherwise: str) -> Any:
    try:
        return type.validate_python(value.strip() if isinstance(value, str) else value)
    except ValidationError:
        raise Invalid(otherwise) from None


def _decoded(value: Any) -> Any:
    """A list or an object that was written as text, in JSON or as Python prints it, perhaps twice over."""
    if not (isinstance(value, str) and re.match(r'\s*"?[\[{]', value)):
        return value
    try:
        try:
            decoded = json.loads(value, strict=False)
        except ValueError:
            if len(value) > MAX_METADATA_BYTES:  # Python's parser takes a hundred times that in memory.
                return value
            decoded = ast.literal_eval(value.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value
    return _decoded(decoded) if isinstance(decoded, str | list | dict) else value


def _whole(value: Any, depth: int = 64) -> Any:
    """A host that shortens a message by UTF-16 units can leave half of an emoji."""
    if isinstance(value, str):
        return _HALF_A_CHARACTER.sub("\ufffd", value)
    if isinstance(value, Mapping) and depth:
        return {_whole(key): _whole(item, depth - 1) for key, item in value.items()}
    return [_whole(item, depth - 1) for item in value] if isinstance(value, list) and depth else value
