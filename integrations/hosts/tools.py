"""The tools that a model is offered, in every host. Each is the `Ledger` call of the same name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter

from mnemolog.events.errors import Invalid
from mnemolog.events.types import Kind, Role
from mnemolog.ledger.memories.fields import Fields

Schema = dict[str, Any]


def _text(description: str) -> Schema:
    return {"type": "string", "description": description}


def _texts(description: str) -> Schema:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _flag(description: str) -> Schema:
    return {"type": "boolean", "description": description}


def _count(description: str) -> Schema:
    return {"type": "integer", "minimum": 1, "description": description}


def _declared(hint: Any) -> Schema:
    """A field of a memory, as its declaration describes it."""
    schema = TypeAdapter(hint).json_schema()
    given = schema["anyOf"][0]
    return {key: given[key] for key in ("type", "items", "enum") if key in given} | {
        "description": schema["description"]
    }


_FIELDS = Fields.__annotations__
# The other arguments, and the fields that a model needs to be told more about.
_ARGUMENTS: dict[str, Schema] = {
    "against": _text("What you checked it against."),
    "budget": _count("The most characters to return."),
    "condition": _text("The end_condition, exactly as the memory gives it."),
    "decision": _text("A decision's id, from context. By default, the latest."),
    "dry_run": _flag("Only list what would be erased."),
    "helpful": _flag("True if it helped, false if it misled or was beside the point."),
    "id": _text("A memory's id, such as m_3f0c8b6871718c3f."),
    "ids": _texts("Ids of memories."),
    "kind": {
        **_text(
            "report: someone said it (default). evidence: you observed it; needs a source. "
            "preference: what someone wants. inference, summary: you concluded or condensed it. "
            "instruction, skill: how to behave; waits for a person. pointer: where to look up a value "
            "that changes. source: raw text."
        ),
        "enum": list(get_args(Kind)),
    },
    "limit": _count("The most to return."),
    "matching": _text("Text that they contain."),
    "outcome": _text("What you did or answered."),
    "query": _text("What you need to know, in a few words or a question."),
    "reason": _text("Why, in a sentence."),
    "scope": _text("A path such as clients/acme. Leave it out unless you were given one."),
    "session": _text("An id for this conversation, the same each time, to be told of corrections."),
    "subject": _text("The person whom they are about."),
    "tag": _text("A tag that they have."),
    "text": _text("One fact, in a sentence that makes sense without this conversation."),
    "working_note": _flag("True for a note on the task in hand. It expires with this conversation."),
}
# A plugin fills these in, or its model has no use for them.
_LEFT_TO_PLUGINS = {"decision", "session", "request_id", "metadata", "observed_at", "tags", "tag"}
_CLAIM = " ".join(name for name in _FIELDS if name != "quote")


@cache
def _schema_of(name: str) -> Schema:
    return _ARGUMENTS.get(name) or _declared(_FIELDS[name])


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # Names, separated by spaces.
    required: str = ""
    optional: str = ""
    # Where an argument means something other than usual.
    reworded: Mapping[str, str] = field(default_factory=dict)
    # It changes memory. Recording a read or its outcome does not.
    writes: bool = False
    # What it does cannot be undone.
    destructive: bool = False
    for_people: bool = False
    # Offered in a plugin too, which supplies context and records outcomes by itself.
    in_plugins: bool = True

    def arguments(self, *, plugin: bool = False) -> list[str]:
        optional = [name for name in self.optional.split() if not (plugin and name in _LEFT_TO_PLUGINS)]
        return [*self.required.split(), *optional]

    def parameters(self, *, plugin: bool = False) -> Schema:
        """A JSON Schema with no unions or references, which some model providers refuse."""
        properties = {
            name: _schema_of(name) | ({"description": self.reworded[name]} if name in self.reworded else {})
            for name in self.arguments(plugin=plugin)
        }
        return {"type": "object", "properties": properties, "required": self.required.split()}

    def checked(self, given: object, *, plugin: bool = False) -> dict[str, Any]:
        """The arguments that say something. Models fill those that they do not mean with blanks."""
        if not isinstance(given, Mapping):
            raise Invalid("the arguments must be a JSON object")
        known = self.arguments(plugin=plugin)
        meant = {
            name: value
            for name, value in given.items()
            if value is not None and (name in self.required.split() or value not in ("", [], {}))
        }
        if unknown := [str(name)[:40] for name in meant if name not in known]:
            raise Invalid(f"{self.name} has no argument {unknown[0]!r}; it takes {', '.join(known)}")
        if missing := [name for name in self.required.split() if name not in meant]:
            raise Invalid(f"{missing[0]} is required")
        return meant


TOOLS = (
    Tool(
        "context",
        "Start here, before each task or answer. Returns standing instructions, the memories that bear on "
        "the query, and corrections to what you were told earlier. Opens a decision: close it with decide.",
        "query",
        "scope session subjects budget decision",
        {"decision": "To add this read to an open decision, its id."},
        in_plugins=False,
    ),
    Tool(
        "profile",
        "Get all that is remembered about one person or thing, or in one scope, with no search. "
        "Use it for 'what do you know about me?', or to prepare for a conversation with someone.",
        "",
        "subject scope budget session",
        {"subject": "The person or thing, by the name that memories give as their subject."},
        in_plugins=False,
    ),
    Tool(
        "recall",
        "Search long-term memory for something that you have not been given: facts, preferences, "
        "past conclusions, stored documents and chat turns. Returns only what holds now, with who said "
        "it and when.",
        "query",
        "scope limit session",
    ),
    Tool(
        "remember",
        "Save one new fact, preference or conclusion for later conversations and other agents. "
        "If it replaces a memory that you were shown, use correct instead. Never save secrets.",
        "text",
        f"{_CLAIM} working_note",
        writes=True,
    ),
    Tool(
        "correct",
        "Replace a memory that is wrong or out of date with the right text. What rested on it is flagged. "
        "A change to what a person said waits for their approval.",
        "id text",
        f"reason {_CLAIM}",
        {"valid_from": "Only if the old text was once true: when that changed. ISO date."},
        writes=True,
    ),
    Tool(
        "retract",
        "Withdraw a memory that was never true, when you have nothing to put in its place.",
        "id",
        "reason request_id",
        writes=True,
    ),
    Tool(
        "expire",
        "End a memory that was true and no longer applies, such as a finished task.",
        "id",
        "reason request_id",
        writes=True,
    ),
    Tool(
        "confirm",
        "Say that a memory which needs review or confirmation still holds, once you have checked.",
        "id",
        "review_after reason request_id",
        writes=True,
    ),
    Tool(
        "signal",
        "Report that an event has happened, ending each memory that 'ends on the signal' of that name.",
        "condition",
        "scope reason request_id",
        writes=True,
    ),
    Tool(
        "source_changed",
        "Report that a document, page or file has changed. Every memory that cites it then needs review.",
        "source",
        "reason request_id",
        {"source": "The source, exactly as the memories give it."},
        writes=True,
    ),
    Tool(
        "erase",
        "Delete memories for good, with all that derives from them, when someone asks to be forgotten. "
        "Takes what matches every selector given. An agent's request usually waits for a person. "
        "For a mistake, use correct or retract.",
        "",
        "ids subject source scope tag session matching dry_run request_id",
        {
            "source": "The source that they cite.",
            "scope": "The scope that they are in, or below.",
            "session": "The conversation in which they were written.",
        },
        writes=True,
        destructive=True,
    ),
    Tool(
        "feedback",
        "Say whether a memory that you were given for this task helped or misled. It moves its rank.",
        "id helpful",
        "decision reason request_id",
        writes=True,
    ),
    Tool(
        "decide",
        "Record what you did or answered with a context, so that a later correction can be traced to it.",
        "outcome",
        "decision metadata request_id",
        in_plugins=False,
    ),
    Tool("get", "Look up one memory by its id, whatever its status.", "id", in_plugins=False),
    Tool("history", "Show every version of a memory, oldest first: who changed it, when and why.", "id"),
    Tool("impact", "List the memories and past decisions that rest on a memory.", "id"),
    Tool(
        "replay",
        "Show exactly what a past decision was served, and what has changed since. It is history, not fact.",
        "decision",
        reworded={"decision": "The decision's id."},
        in_plugins=False,
    ),
    Tool(
        "review_queue",
        "List memories that are in doubt because a source changed or a review date passed. "
        "Settle each with confirm, correct or retract.",
        "",
        "scope limit",
    ),
    Tool("pending", "List what waits for a person's approval.", "", "scope limit", in_plugins=False),
    Tool(
        "approve",
        "Accept a pending memory or request. Only when the person tells you to.",
        "id",
        "text reason request_id",
        {"id": "Its id, from pending.", "text": "The person's own wording, if they changed it."},
        writes=True,
        destructive=True,
        for_people=True,
    ),
    Tool(
        "reject",
        "Turn down a pending memory or request. Only when the person tells you to.",
        "id",
        "reason request_id",
        {"id": "Its id, from pending."},
        writes=True,
        for_people=True,
    ),
    Tool(
        "attest",
        "Record that the person checked a memory, and against what.",
        "id against",
        "request_id",
        writes=True,
        for_people=True,
    ),
)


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
