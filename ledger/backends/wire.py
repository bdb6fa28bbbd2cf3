"""How calls, results and errors cross a network. The server and the remote client share it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import orjson
from pydantic import BaseModel, TypeAdapter

from mnemolog.events.errors import Invalid
from mnemolog.ledger.memories.batch import Batch
from mnemolog.ledger.operations import LOCAL_ONLY, Operation
from mnemolog.ledger.results import Result

PREFIX = "/v1"
SPACE_PATH = f"{PREFIX}/space"


class TokenSpace(Result):
    """The space that a token belongs to."""

    name: str
    # Stands for the space where its name must not appear, as in Kafka.
    id: str


class Problem(Result):
    """Why a call failed. `code` never changes; `message` is for people."""

    code: str
    message: str


def path_of(operation: Operation) -> str:
    return f"{PREFIX}/{operation.name}"


@cache
def results_of(operation: Operation) -> TypeAdapter[Any]:
    return TypeAdapter(operation.returns)


def encode_arguments(arguments: Mapping[str, Any]) -> bytes:
    sent = {name: value for name, value in arguments.items() if name != LOCAL_ONLY}
    if sent.get("records"):
        # The one argument that is still unchecked, and JSON would quietly turn a NaN in it into null.
        sent["records"] = Batch(sent["records"], sent.get("lines")).records
    try:
        return orjson.dumps(sent, default=_plain)
    except TypeError as error:
        raise Invalid(f"the arguments cannot be sent as JSON: {error}") from None


def _plain(value: object) -> Any:
    if isinstance(value, BaseModel):
        return {name: getattr(value, name) for name in value.model_fields_set}
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError


def decode_arguments(body: bytes | bytearray) -> dict[str, Any]:
    try:
        arguments = orjson.loads(body or b"{}")
    except orjson.JSONDecodeError as error:
        raise Invalid(f"the body is not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise Invalid("the body must be a JSON object of the call's arguments")
    if LOCAL_ONLY in arguments:
        raise Invalid(f"{LOCAL_ONLY} is not a known field")
    return arguments
