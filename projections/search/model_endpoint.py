"""The one client of OpenAI-compatible services, for embeddings, extraction and judges.

A service's errors may quote what was sent, so only their status is kept.
"""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx
import orjson
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, stop_before_delay

from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.projections.search.failures import Failed, Refused, Throttled, TimedOut
from mnemolog.storage import forks
from mnemolog.storage.addresses import is_loopback

_FITS_A_HEADER = re.compile(r"[!-~]+")
# These are about the request, such as its length, so another may fare better.
_REFUSES_THE_REQUEST = (400, 413, 422)
_PASSING = (408, 409)
_MOST_ATTEMPTS, _FIRST_PAUSE_SECONDS = 4, 0.25


class ModelEndpoint:
    """Safe across threads and forks. It waits out a limit on its rate for up to `patience` seconds."""

    def __init__(
        self, url: str, path: str, *, key: str | None, timeout: float, patience: float, most_bytes: int
    ) -> None:
        address = _parse(url)
        key = (key or "").strip()
        if key and not _FITS_A_HEADER.fullmatch(key):
            raise Invalid("the endpoint's key has a space or a character that a header cannot carry")
        self._timeout, self._most_bytes = timeout, most_bytes
        self._url = address.copy_with(path=address.path.rstrip("/").removesuffix(path) + path)
        self._new_client = partial(
            httpx.Client,
            headers={"authorization": f"Bearer {key}"} if key else None,
            timeout=timeout,
            trust_env=not is_loopback(address.host),  # What is meant for this machine stays on it.
            verify=address.scheme == "https",
        )
        try:
            self._client = self._new_client()
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise Invalid("the environment's proxy or certificate settings cannot be used") from None
        self._within_rate = Retrying(
            retry=retry_if_exception_type(Throttled),
            wait=_pause,
            stop=stop_before_delay(patience) | stop_after_attempt(_MOST_ATTEMPTS),
            reraise=True,
        )
        forks.in_child(self._leave_connections)

    def post(self, question: dict[str, Any]) -> Any:
        """The answer, or None if it is not JSON."""
        body = self._within_rate(self._post, question)
        with suppress(ValueError):
            return orjson.loads(body)
        return None

    def close(self) -> None:
        self._client.close()

    def _post(self, question: dict[str, Any]) -> bytearray:
        deadline, body = time.monotonic() + self._timeout, bytearray()
        try:
            with self._client.stream("POST", self._url, json=question) as response:
                _require_success(response)
                # The client's timeout is for each read, and some servers send blanks to keep it from ending.
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(body) > self._most_bytes:
                        raise Refused("the model's answer is too long")
        except httpx.ReadTimeout:
            raise TimedOut("the model did not answer in time") from None
        except httpx.RequestError:
            raise Unavailable("the endpoint could not be reached") from None
        return body

    def _leave_connections(self) -> None:
        if not self._client.is_closed:
            forks.abandon(self._client)
            self._client = self._new_client()


def _require_success(response: httpx.Response) -> None:
    answered = f"the endpoint answered with status {(status := response.status_code)}"
    if status == httpx.codes.TOO_MANY_REQUESTS:
        raise Throttled(answered, _seconds_in(response.headers.get("retry-after", "")))
    if status in _REFUSES_THE_REQUEST:
        raise Refused(answered)
    if status == httpx.codes.INTERNAL_SERVER_ERROR:
        raise Failed(answered)
    if response.is_server_error or status in _PASSING:
        raise Unavailable(answered)
    if not response.is_success:
        raise Invalid(f"{answered}: check its address, the model's name and the key")


def _seconds_in(retry_after: str) -> float:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


def _pause(attempt: RetryCallState) -> float:
    asked: float = getattr(attempt.outcome and attempt.outcome.exception(), "seconds", 0)
    return asked or _FIRST_PAUSE_SECONDS * 2.0 ** (attempt.attempt_number - 1)


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and not address.userinfo:
            return address
    raise Invalid("an endpoint is a URL like http://127.0.0.1:11434/v1, with its key given apart")
