"""Errors as HTTP answers: `{code, message}` with a fitting status."""

import logging
import math
import traceback
from collections.abc import Mapping

import orjson
from starlette.responses import Response

from mnemolog.events.errors import MnemologError, OutcomeUnknown, Unavailable

logger = logging.getLogger("mnemolog.server")

STATUS_BY_CODE = {
    "invalid": 400,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "erased": 410,
    "too_large": 413,
    "corrupt": 500,
    "unavailable": 503,
    "outcome_unknown": 504,
}


class Rejection(Exception):
    """An error with a status, or headers, that its code alone does not give."""

    def __init__(self, error: MnemologError, status: int, headers: Mapping[str, str] | None = None) -> None:
        self.error, self.status, self.headers = error, status, headers

    def response(self) -> Response:
        return json_response(describe(self.error), self.status, self.headers)


def too_many(message: str, wait_seconds: float) -> Rejection:
    return Rejection(Unavailable(message), 429, {"retry-after": str(max(1, math.ceil(wait_seconds)))})


def rejection_for(error: Exception, *, writes: bool = False) -> Rejection:
    if isinstance(error, Rejection):
        return error
    if isinstance(error, MnemologError):
        return Rejection(error, STATUS_BY_CODE.get(error.code, 500))
    # Its message may quote what a user wrote; its type and the code that raised it cannot.
    logger.error("%s at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    fault = f"the server met an unexpected {type(error).__name__}, which is in its log"
    return Rejection(OutcomeUnknown(fault) if writes else Unavailable(fault), 500)


def describe(error: MnemologError) -> bytes:
    return orjson.dumps({"code": error.code, "message": str(error).encode(errors="replace").decode()})


def json_response(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # No cache may keep a memory past its erasure.
    private = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    return Response(body, status, {**private, **(headers or {})}, "application/json")
