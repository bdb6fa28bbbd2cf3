"""The fields of a memory, as they are given and as they are read back.

`remember`, `correct`, a batch's records, and their routes, verbs and tools all take `Fields`.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pydantic import BaseModel, ConfigDict, Field, create_model

from mnemolog.events.types import ClaimPayload, Kind
from mnemolog.ledger.inputs import Id, Ids, Label, Labels, Metadata, Note, ScopePath, Text, When
from mnemolog.ledger.results import Result
from mnemolog.projections.rows import Status


def _about(description: str) -> Any:
    return Field(description=description)


class Fields(TypedDict, total=False):
    kind: Annotated[Kind | None, _about("What sort of statement it is. By default, a report.")]
    scope: Annotated[ScopePath | None, _about("Where it belongs: a path such as clients/acme.")]
    key: Annotated[
        Label | None,
        _about("A slot with one value, such as notice-period. New text under it replaces the old."),
    ]
    source: Annotated[Label | None, _about("Where it came from: a URL, a file, a message or a command.")]
    subjects: Annotated[Labels | None, _about("The people whom it is about.")]
    derived_from: Annotated[
        Ids | None, _about("Ids of the memories that this rests on. It is flagged if they change.")
    ]
    decision: Annotated[Id | None, _about("The id of the decision that it was written under.")]
    session: Annotated[Label | None, _about("The conversation that it is part of.")]
    observed_at: Annotated[When | None, _about("When it was said or seen, if not now. ISO date.")]
    valid_from: Annotated[
        When | None, _about("When it became or becomes true. ISO date, or time with a zone.")
    ]
    valid_until: Annotated[When | None, _about("When it stops being true. ISO date, or time with a zone.")]
    review_after: Annotated[When | None, _about("When to ask whether it still holds. ISO date.")]
    end_condition: Annotated[
        Label | None, _about("A short name for the event that ends it, such as incident-resolved.")
    ]
    overrides: Annotated[Ids | None, _about("Ids of instructions to which this is an exception.")]
    tags: Annotated[Labels | None, _about("Labels to find it by.")]
    metadata: Annotated[Metadata | None, _about("Any other details.")]
    quote: Annotated[
        Note | None, _about("Words that it rests on, as they stand in a memory in derived_from.")
    ]
    request_id: Annotated[Label | None, _about("Your own id for this write, which makes a retry safe.")]


class Stated(Result):
    """The start of a `Memory`: what its writer stated."""

    id: str
    text: str | None
    status: Status
    kind: Kind
    scope: str | None
    key: str | None
    source: str | None
    subjects: list[str]
    derived_from: list[str]
    decision: str | None
    session: str | None
    observed_at: datetime | None
    valid_from: datetime | None
    valid_until: datetime | None
    review_after: datetime | None
    end_condition: str | None
    overrides: list[str]
    tags: list[str]
    metadata: dict[str, Any]
    quote: str | None
    request_id: str | None


class _Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    text: Text


if TYPE_CHECKING:

    class _WithFields(_Checked):
        def __getattr__(self, field: str) -> Any: ...

else:
    _WithFields = create_model(
        "_WithFields",
        __base__=_Checked,
        **{name: (hint, None) for name, hint in Fields.__annotations__.items()},
    )


class Record(_WithFields):
    """One memory to write. The fields are `remember`'s; `ref` labels it for later records to cite."""

    ref: Id | None = None


# The fields that are sealed in the event's payload.
SEALED = [name for name in ClaimPayload.model_fields if name in Record.model_fields]
# Those with no meaning of their own to the ledger. Rules see only whether two memories have the same.
DETAILS = [
    name
    for name in SEALED
    if name
    not in {
        "text",
        "scope",
        "key",
        "source",
        "session",
        "end_condition",
        "subjects",
        "tags",
        "quote",
        "request_id",
    }
]
