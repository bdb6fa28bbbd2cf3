"""The tools that a model is offered, in every host. Each is the `Ledger` call of the same name.

Their schemas are in every prompt, so they say only what a name does not, and list only what a model needs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from mnemolog.events.errors import Invalid
from mnemolog.events.types import Role
from mnemolog.integrations.hosts import arguments
from mnemolog.integrations.hosts.arguments import Schema
from mnemolog.ledger.memories.fields import Fields

_FIELDS = Fields.__annotations__
# An argument is text, unless it is here or is a field of a memory.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("budget", "limit", "offset"), int | None),
    **dict.fromkeys(("dry_run", "helpful", "working_note"), bool | None),
    "ids": list[str] | None,
}
# A plugin fills these in, or its model has no use for them.
_LEFT_TO_PLUGINS = {"decision", "session", "request_id", "metadata", "observed_at", "tags", "tag"}
_CLAIM = " ".join(name for name in _FIELDS if name != "quote")
# With one of these, an erasure is still about what the model meant if another selector is dropped.
_EXACT_SELECTORS = {"id", "ids", "subject"}


@cache
def _schema_of(name: str) -> Schema:
    hint: Any = _TYPES.get(name) or _FIELDS.get(name) or str | None
    given = TypeAdapter(hint).json_schema()["anyOf"][0]
    return {key: given[key] for key in ("type", "items", "enum") if key in given}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # Names, separated by spaces.
    required: str = ""
    optional: str = ""
    # What the name of an argument leaves unsaid.
    explained: Mapping[str, str] = field(default_factory=dict)
    # Taken from a program that knows of them, and left out of the schema.
    unlisted: str = ""
    # It changes memory. Recording a read or its outcome does not.
    writes: bool = False
    # What it does cannot be undone.
    destructive: bool = False
    for_people: bool = False
    # Offered in a plugin too, which supplies context and records outcomes by itself.
    in_plugins: bool = True

    def arguments(self, *, plugin: bool = False, listed: bool = False) -> list[str]:
        names = f"{self.optional} {'' if listed else self.unlisted}".split()
        optional = [name for name in names if not (plugin and name in _LEFT_TO_PLUGINS)]
        return list(dict.fromkeys([*self.required.split(), *optional]))

    def parameters(self, *, plugin: bool = False) -> Schema:
        """A closed JSON Schema with no union, reference, bound or open object: strict modes refuse those."""
        properties = {
            name: _schema_of(name) | ({"description": self.explained[name]} if name in self.explained else {})
            for name in self.arguments(plugin=plugin, listed=True)
        }
        required = self.required.split()
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def checked(self, given: object, *, plugin: bool = False) -> dict[str, Any]:
        """The arguments that say something, each as the type that the ledger takes."""
        known, required = self.arguments(plugin=plugin), self.required.split()
        meant, doubtful = {}, []
        for name, value in arguments.as_object("the arguments", given).items():
            if value is None or (name not in required and arguments.is_blank(value)):
                continue
            if name not in required and arguments.says_nothing(value):
                doubtful.append(name)
            elif name not in known:
                raise Invalid(f"{self.name} has no argument {str(name)[:40]!r}; it takes {', '.join(known)}")
            elif (read := arguments.read(name, value, _schema_of(name))) is not None:
                meant[name] = read
        if missing := [name for name in required if name not in meant]:
            raise Invalid(f"{missing[0]} is required")
        if self.destructive and doubtful and not _EXACT_SELECTORS & meant.keys():
            raise Invalid(
                f"{doubtful[0][:40]!r} may mean nothing or that very word: leave it out, or give ids"
            )
        return meant


TOOLS = (
    Tool(
        "context",
        "Call before each task. Gives instructions, relevant memories and corrections, and opens a decision.",
        "query",
        "scope session subjects",
        unlisted="budget decision",
        in_plugins=False,
    ),
    Tool(
        "profile",
        "Get all that is known of one subject or scope, as for 'what do you know about me?'",
        "",
        "subject scope session",
        unlisted="budget",
        in_plugins=False,
    ),
    Tool(
        "recall",
        "Search current memory, documents and chat turns.",
        "query",
        "scope limit session",
    ),
    Tool(
        "remember",
        "Save one self-contained fact, never a secret. To replace one, use correct. Dates are ISO.",
        "text",
        "kind scope key source subjects derived_from decision valid_from valid_until review_after "
        "end_condition overrides tags working_note",
        {
            "kind": "report: was said. evidence: you saw it in source. pointer: where to look it up. "
            "instruction, skill: wait for a person",
            "scope": "Only if given one",
            "key": "Slot with one value",
            "subjects": "People it is about",
            "derived_from": "Ids it rests on",
            "end_condition": "Event that ends it",
            "overrides": "Instruction ids",
            "working_note": "Ends with this chat",
        },
        unlisted=_CLAIM,
        writes=True,
    ),
    Tool(
        "correct",
        "Replace a wrong or outdated memory. If it was once true, valid_from is when it changed.",
        "id text",
        "reason source derived_from decision valid_from valid_until",
        unlisted=_CLAIM,
        writes=True,
    ),
    Tool("retract", "Withdraw what was never true.", "id", "reason", unlisted="request_id", writes=True),
    Tool("expire", "End what no longer applies.", "id", "reason", unlisted="request_id", writes=True),
    Tool(
        "confirm",
        "Say a doubted memory holds, once checked.",
        "id",
        "review_after reason",
        unlisted="request_id",
        writes=True,
    ),
    Tool(
        "signal",
        "Report that an end_condition happened.",
        "condition",
        "scope",
        unlisted="reason request_id",
        writes=True,
    ),
    Tool(
        "source_changed",
        "Flag memories that cite a changed source.",
        "source",
        unlisted="reason request_id",
        writes=True,
    ),
    Tool(
        "erase",
        "Delete for good what matches every selector, when asked to forget. Not for mistakes.",
        "",
        "ids subject source scope tag session matching dry_run",
        unlisted="request_id",
        writes=True,
        destructive=True,
    ),
    Tool(
        "feedback",
        "Say if a memory helped or misled.",
        "id helpful",
        "decision",
        unlisted="reason request_id",
        writes=True,
    ),
    Tool(
        "decide",
        "Record what you did with a context.",
        "outcome",
        "decision",
        unlisted="metadata request_id",
        in_plugins=False,
    ),
    Tool("get", "Show one memory, in pages.", "id", "offset", in_plugins=False),
    Tool("history", "Show a memory's versions.", "id"),
    Tool("impact", "List what rests on a memory.", "id"),
    Tool("replay", "Show what a past decision saw.", "decision", in_plugins=False),
    Tool("review_queue", "List doubted memories to confirm or correct.", "", "scope", unlisted="limit"),
    Tool("pending", "List what awaits approval.", unlisted="scope limit", in_plugins=False),
    Tool(
        "approve",
        "Accept a pending item, only when the person says so.",
        "id",
        "text reason",
        {"text": "Their own wording, if changed"},
        unlisted="request_id",
        writes=True,
        destructive=True,
        for_people=True,
    ),
    Tool(
        "reject",
        "Turn down a pending item, only when the person says so.",
        "id",
        "reason",
        unlisted="request_id",
        writes=True,
        for_people=True,
    ),
    Tool(
        "attest",
        "Record that the person checked a memory, and against what.",
        "id against",
        unlisted="request_id",
        writes=True,
        for_people=True,
    ),
)


def named(name: str, *, plugin: bool = False) -> Tool:
    for tool in offered("owner", plugin=plugin):
        if tool.name == name:
            return tool
    raise Invalid(f"there is no tool {name[:40]!r}")


def offered(role: Role = "agent", *, read_only: bool = False, plugin: bool = False) -> list[Tool]:
    """What to offer. The ledger checks every call again, whatever was offered."""
    return [
        tool
        for tool in TOOLS
        if role != "guest"
        and not (tool.for_people and role == "agent")
        and not (tool.writes and read_only)
        and (tool.in_plugins or not plugin)
    ]
