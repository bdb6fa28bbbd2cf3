"""The OpenAPI document, derived from the operations' own signatures."""

import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Header, Query
from fastapi.openapi.utils import get_openapi
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from mnemolog.events.errors import ERRORS_BY_CODE
from mnemolog.interfaces.http import events
from mnemolog.interfaces.http.problems import STATUS_BY_CODE
from mnemolog.interfaces.http.reference import Schema
from mnemolog.ledger.backends import wire
from mnemolog.ledger.feed.calls import NOW
from mnemolog.ledger.operations import OPERATIONS
from mnemolog.projections.queries.feed import CURSOR_PATTERN

_INTRODUCTION = """\
Each call of the Python API is `POST /v1/<call>`, with its arguments as a JSON object.
Send a token as `Authorization: Bearer TOKEN`. The token says who is acting, and in which space.

An error is `{"code", "message"}`. After `outcome_unknown`, retry the write with the same `request_id`."""

_CURSOR = f"^({NOW}|{CURSOR_PATTERN})$"
_OF_ANY_CALL = (401, 429, 500, 503)
_CALLERS = {
    "agent": "agents, users and owners",
    "person": "users and owners",
    "privacy": "owners and the role privacy",
    "owner": "owners",
}
_ERRORS = {
    status: f"`{code}`: {inspect.getdoc(ERRORS_BY_CODE[code])}" for code, status in STATUS_BY_CODE.items()
} | {
    401: "`forbidden`: The token is missing, or is not valid.",
    429: "`unavailable`: The caller is over a limit. Nothing was written; see `Retry-After`.",
}


class Healthy(BaseModel):
    ok: Literal[True]


class _Events(PlainTextResponse):
    media_type = "text/event-stream"


@cache
def document() -> Schema:
    # FastAPI only describes the routes. Serving them, it would parse a body before its token is checked.
    api = APIRouter()

    def describe(path: str, summary: str, *errors: int, takes: Any = lambda: None, **more: Any) -> None:
        answers = {
            str(status): {"$ref": f"#/components/responses/Error{status}"} for status in sorted(errors)
        }
        api.add_api_route(
            path,
            takes,
            operation_id=path.rpartition("/")[2],
            summary=" ".join(summary.split()),
            dependencies=[Depends(HTTPBearer(scheme_name="token"))] if path.startswith(wire.PREFIX) else [],
            openapi_extra={"responses": answers},
            **{"tags": ["server"], **more},
        )

    for operation in OPERATIONS.values():
        summary, _, details = (inspect.getdoc(operation.function) or "").partition("\n\n")
        describe(
            wire.path_of(operation),
            summary,
            *(status for status in _ERRORS if operation.writes or status != 504),
            takes=_taking(operation.arguments),
            methods=["POST"],
            tags=[operation.function.__module__.split(".")[2]],
            description=f"{details}\n\nFor {_CALLERS[operation.needs]}.".strip(),
            response_model=operation.returns,
        )
    stream = {"takes": _watch, "tags": ["feed"], "response_class": _Events, "response_model": None}
    describe(events.PATH, "Follow the feed as Server-Sent Events.", 400, 403, *_OF_ANY_CALL, **stream)
    describe(
        wire.SPACE_PATH, "Check a token, and name its space.", *_OF_ANY_CALL, response_model=wire.TokenSpace
    )
    describe("/healthz", "Whether the process is alive.", response_model=Healthy)
    describe("/readyz", "Whether the ledger's database answers.", 503, response_model=Healthy)
    describe("/metrics", "Counts and times of requests, for Prometheus.", response_class=PlainTextResponse)
    return _with_our_errors(
        get_openapi(
            title="Mnemolog", version=version("mnemolog"), description=_INTRODUCTION, routes=api.routes
        )
    )


def _taking(model: type[BaseModel]) -> Callable[..., None]:
    is_required = any(field.is_required() for field in model.model_fields.values())

    def call(arguments: Any = Body(... if is_required else None)) -> None: ...  # noqa: B008

    call.__annotations__["arguments"] = model
    return call


def _watch(
    after: Annotated[str, Query(pattern=_CURSOR)] = NOW,
    last: Annotated[str | None, Header(alias="Last-Event-ID", pattern=_CURSOR)] = None,
) -> None:
    """Each event's data is a `Notice`, and its id is that notice's cursor. `Last-Event-ID` overrides `after`.
    A failure, such as a revoked token, ends the stream with an event named `error`."""


def _with_our_errors(document: Schema) -> Schema:
    """In place of FastAPI's, which this server never gives."""
    for methods in document["paths"].values():
        for route in methods.values():
            route["responses"].pop("422", None)
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = wire.Problem.model_json_schema()
    schemas["Problem"]["properties"]["code"]["enum"] = sorted(STATUS_BY_CODE)
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    document["components"]["responses"] = {
        f"Error{status}": {"description": meaning, "content": content}
        for status, meaning in sorted(_ERRORS.items())
    }
    return document
