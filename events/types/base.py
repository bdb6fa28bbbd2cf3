"""What all events share."""

import builtins
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from mnemolog.events.ids import EVENT

FORMAT_VERSION = 2
# The scope that default grants leave out.
RESTRICTED = "restricted"

Kind = Literal[
    "report", "evidence", "preference", "inference", "summary", "instruction", "skill", "pointer", "source"
]
Role = Literal["owner", "user", "privacy", "agent", "guest"]
# What stream processors may do in a scope: withhold what is outdated, only mark it, or nothing.
Judging = Literal["on", "mark", "off"]
Tokens = tuple[str, ...]
Ids = tuple[str, ...]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Bounds(Stored):
    """What a narrowed token reaches, as paths of scopes' tokens, and when it ends."""

    own: tuple[str, ...]
    also_read: tuple[str, ...]
    until: int | None = None


class EventPayload(BaseModel):
    """What a user typed. Every field is None once it is erased.

    One may be read as any class that it shares fields with, as a claim's is for its `reason`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)


class NotePayload(EventPayload):
    reason: str | None = None


class NamePayload(EventPayload):
    name: str | None = None


class ScopePayload(EventPayload):
    scope: str | None = None


# Every class that has a `type` of its own, by that type.
EVENT_TYPES: "dict[str, type[Event]]" = {}

# Required in the log, and not of a draft: the writer adds it as it seals.
_STAMPED: Any = Field()


class Event(Stored):
    id_prefix: ClassVar[str] = EVENT
    payload: ClassVar[builtins.type[EventPayload]] = EventPayload
    # Its `type`, without an instance.
    tag: ClassVar[str]

    version: int = _STAMPED
    type: str = _STAMPED
    id: str = _STAMPED
    at: int = _STAMPED
    actor: str | None = None
    # The token that the actor showed, so that a revocation takes effect in log order.
    credential: str | None = None
    bounds: Bounds | None = None
    request: str | None = None
    # Stands for the call's arguments, to tell a retry from a reused request id.
    content: str | None = None
    # The event before it in a run that is written together. If that is refused, so is this.
    after: str | None = None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if isinstance(tag := cls.model_fields["type"].default, str):
            cls.tag = tag
            if EVENT_TYPES.setdefault(tag, cls) is not cls:
                raise TypeError(f"{cls.__name__} needs a type of its own, not {tag!r}")

    def names(self) -> Iterable[str | None]:
        """The tokens that this type of event carries."""
        return ()

    def tokens(self) -> list[str]:
        """Every token in the event that can be retired. A request's cannot."""
        return [token for token in (*self.names(), self.content) if token is not None]


class Targeted(Event):
    target: str
