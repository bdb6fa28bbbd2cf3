"""Finds the rule for an event, by the event's class."""

from collections.abc import Callable
from typing import TypeVar, get_type_hints

from mnemolog.events.chain import Outcome

Rule = TypeVar("Rule", bound=Callable[..., Outcome])

FOR_ACTORS: dict[type, Callable[..., Outcome]] = {}
# For what the ledger appends by itself, such as a timer's event. No grant or pause applies to it.
FOR_THE_LEDGER: dict[type, Callable[..., Outcome]] = {}


def rule(function: Rule) -> Rule:
    """Register `function(state, actor, event)`, or `function(state, event)`, for the class of its `event`."""
    hints = get_type_hints(function)
    (FOR_ACTORS if "actor" in hints else FOR_THE_LEDGER)[hints["event"]] = function
    return function
