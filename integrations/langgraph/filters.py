"""The conditions of a store's `search` and `list_namespaces`."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from mnemolog.events.errors import Invalid
from mnemolog.integrations.langgraph.items import composed

_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", *_ORDERINGS)


def check(wanted: object) -> None:
    """Refuse a mistaken filter whether or not an item happens to reach it."""
    for name, inner in wanted.items() if isinstance(wanted, Mapping) else ():
        if not _is_comparison(wanted):
            check(inner)
        elif name not in _OPERATORS:
            raise Invalid(f"a filter's operators are {', '.join(_OPERATORS)}, not {name!r}")


def matches(value: Any, wanted: Any) -> bool:
    if _is_comparison(wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, Mapping):
        return isinstance(value, dict) and all(matches(_field(value, name), w) for name, w in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(matches, value, wanted))
    return bool(value == wanted)


def _field(value: Any, name: Any) -> Any:
    """A name with dots that is not itself a field is a path."""
    for part in [name] if name in value else str(name).split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _is_comparison(wanted: object) -> bool:
    return isinstance(wanted, Mapping) and any(str(name).startswith("$") for name in wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name not in _ORDERINGS:
        return bool(value == operand) == (name == "$eq")
    try:
        return _ORDERINGS[name](value, operand)
    except TypeError:  # A field that is missing, or of another type, is neither more nor less.
        return False


def fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    if len(namespace) < size:
        return False
    part = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    pairs = zip(composed(part), composed(condition.path), strict=True)
    return all(wanted in ("*", label) for label, wanted in pairs)
