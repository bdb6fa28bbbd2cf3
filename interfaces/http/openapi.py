"""The OpenAPI document, derived from the operations' own signatures."""

import inspect
from collections import defaultdict
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from mnemolog.events.errors import ERRORS_BY_CODE
from mnemolog.interfaces.http import events
from mnemolog.interfaces.http.problems import STATUS_BY_CODE
from mnemolog.ledger.backends import wire
from mnemolog.ledger.feed.calls import NOW
from mnemolog.ledger.operations import OPERATIONS, Operation
from mnemolog.projections.queries.feed import CURSOR_PATTERN

Schema = dict[str, Any]

_INTRODUCTION = """\
Each call of the Python API is `POST /v1/<call>`, with its arguments as a JSON object.
Send a token as `Authorization: Bearer TOKEN`. The token says who is acting, and in which space.

An error is `{"code", "message"}`. After `outcome_unknown`, retry the write with the same `request_id`."""

_WATCH = """\
Each event's data is a `Notice`, and its id is that notice's cursor. `Last-Event-ID` overrides `after`.
A failure, such as a revoked token, ends the stream with an event named `error`."""

_CALLERS = {"agent": "agents, users and owners", "person": "users and owners", "owner": "owners"}
_ERRORS = {
    status: f"`{code}`: {inspect.getdoc(ERRORS_BY_CODE[code])}" for code, status in STATUS_BY_CODE.items()
} | {
    401: "`forbidden`: The token is missing, or is not valid.",
    429: "`unavailable`: The caller is over a limit. Nothing was written; see `Retry-After`.",
}


def document() -> Schema:
    types: list[tuple[str, JsonSchemaMode, TypeAdapter[Any]]] = [
        (model.__name__, "serialization", TypeAdapter(model)) for model in (wire.Problem, wire.TokenSpace)
    ]
    for name, operation in OPERATIONS.items():
        types.append((name, "validation", TypeAdapter(operation.arguments)))
        types.append((name, "serialization", wire.results_of(operation)))
    schemas, shared = TypeAdapter.json_schemas(types, ref_template="#/components/schemas/{model}")
    shared["$defs"]["Problem"]["properties"]["code"]["enum"] = sorted(STATUS_BY_CODE)

    paths: dict[str, Schema] = defaultdict(dict)
    for name, operation in OPERATIONS.items():
        described = _call(operation, schemas[name, "validation"], schemas[name, "serialization"])
        paths[wire.path_of(operation)]["post"] = described
    for path, described in _other_routes().items():
        paths[path]["get"] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mnemolog", "version": version("mnemolog"), "description": _INTRODUCTION},
        "security": [{"token": []}],
        "paths": dict(paths),
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {
                f"Error{status}": _answer(description, _named("Problem"))
                for status, description in sorted(_ERRORS.items())
            },
            "schemas": shared["$defs"],
        },
    }


def _call(operation: Operation, arguments: Schema, result: Schema) -> Schema:
    summary, _, details = (inspect.getdoc(operation.function) or "").partition("\n\n")
    is_required = any(field.is_required() for field in operation.arguments.model_fields.values())
    return {
        "operationId": operation.name,
        "tags": [operation.function.__module__.rpartition(".")[2]],
        "summary": " ".join(summary.split()),
        "description": f"{details}\n\nFor {_CALLERS[operation.needs]}.".strip(),
        "requestBody": {"required": is_required, "content": {"application/json": {"schema": arguments}}},
        "responses": {"200": _answer("The result.", result)}
        | _errors(*(status for status in _ERRORS if operation.writes or status != 504)),
    }


def _other_routes() -> dict[str, Schema]:
    ok = _answer("It is.", {"type": "object", "properties": {"ok": {"const": True}}, "required": ["ok"]})
    public: Schema = {"tags": ["server"], "security": []}
    cursor = {"type": "string", "pattern": f"^({NOW}|{CURSOR_PATTERN})$"}
    return {
        events.PATH: {
            "operationId": "watch",
            "tags": ["feed"],
            "summary": "Follow the feed as Server-Sent Events.",
            "description": _WATCH,
            "parameters": [
                {"name": "after", "in": "query", "schema": cursor | {"default": NOW}},
                {"name": "Last-Event-ID", "in": "header", "schema": cursor},
            ],
            "responses": {"200": _answer("A stream of notices.", {"type": "string"}, "text/event-stream")}
            | _errors(400, 401, 403, 429, 500, 503),
        },
        wire.SPACE_PATH: {
            "operationId": "space",
            "tags": ["server"],
            "summary": "Check a token, and name its space.",
            "responses": {"200": _answer("The space.", _named("TokenSpace"))} | _errors(401, 429, 500, 503),
        },
        "/healthz": public
        | {"operationId": "healthz", "summary": "Whether the process is alive.", "responses": {"200": ok}},
        "/readyz": public
        | {
            "operationId": "readyz",
            "summary": "Whether the ledger's database answers.",
            "responses": {"200": ok} | _errors(503),
        },
        "/metrics": public
        | {
            "operationId": "metrics",
            "summary": "Counts and times of requests, for Prometheus.",
            "responses": {"200": _answer("The metrics.", {"type": "string"}, "text/plain")},
        },
    }


def _answer(description: str, schema: Schema, media_type: str = "application/json") -> Schema:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _errors(*statuses: int) -> Schema:
    return {str(status): {"$ref": f"#/components/responses/Error{status}"} for status in sorted(statuses)}


def _named(model: str) -> Schema:
    return {"$ref": f"#/components/schemas/{model}"}
