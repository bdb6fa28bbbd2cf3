"""Has a ledger's calls carried out by `mnemolog serve`."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

import httpx
from pydantic import ValidationError
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    retry_if_result,
    stop_after_attempt,
    stop_before_delay,
)

from mnemolog.events.errors import (
    ERRORS_BY_CODE,
    Forbidden,
    Invalid,
    MnemologError,
    OutcomeUnknown,
    TooLarge,
    Unavailable,
)
from mnemolog.ledger import spans
from mnemolog.ledger.actors.credentials import LONGEST_TOKEN
from mnemolog.ledger.backends import wire
from mnemolog.ledger.operations import Operation
from mnemolog.storage import forks
from mnemolog.storage.addresses import is_loopback

Answer = TypeVar("Answer")

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_DROPPED = (httpx.NetworkError, httpx.RemoteProtocolError)
_FITS_A_HEADER = re.compile(rf"[!-~]{{1,{LONGEST_TOKEN}}}")
# Less than the server's, so that it never closes a connection just as a write sets out on it.
_KEEP_ALIVE_SECONDS = 30
# A call that would report progress, such as a large import, may take this many timeouts.
_LONG_CALL_TIMEOUTS = 60
# A kept connection may have died unnoticed, and a read can be repeated.
_once_more = Retrying(retry=retry_if_exception_type(_DROPPED), stop=stop_after_attempt(2), reraise=True)


class Remote:
    def __init__(self, server: "Server", token: str) -> None:
        if not isinstance(token, str) or not _FITS_A_HEADER.fullmatch(token := token.strip()):
            raise Forbidden("the token is not valid")
        self._server = server
        self.token = token
        self.space_name = server.ask(token, wire.SPACE_PATH, None, wire.TokenSpace.model_validate_json).name

    @property
    def store(self) -> NoReturn:
        raise Forbidden("this needs the store itself, so it cannot be done through a server")

    def perform(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        return self._server.ask(
            self.token,
            wire.path_of(operation),
            wire.encode_arguments(arguments),
            wire.results_of(operation).validate_json,
            writes=operation.writes,
            is_long=operation.reports_progress,
        )

    def as_actor(self, name: str) -> NoReturn:
        raise Forbidden("through a server, only a token says who is acting: use that actor's token")

    def as_token(self, token: str) -> "Remote":
        return Remote(self._server, token)

    def close(self) -> None:
        self._server.close()


def connect(url: str, token: str | None, space: str | None, timeout: float) -> Remote:
    server = Server(url, timeout)
    try:
        if token is None:
            raise Forbidden("a server needs a token: pass one, or set MNEMOLOG_TOKEN")
        remote = Remote(server, token)
        if space not in (None, remote.space_name):
            raise Forbidden(f"the token is not valid in the space {space!r}")
    except BaseException:
        server.close()
        raise
    return remote


class Server:
    """Connections to one server, shared by every thread and token."""

    def __init__(self, url: str, timeout: float) -> None:
        address = _parse(url)
        self._name = f"the server at {address.netloc.decode()}"
        self._timeout = timeout
        # A proxy would be sent the token, and its loopback is not ours.
        trusts_environment = not is_loopback(address.host)
        try:
            self._new_client = partial(
                httpx.Client,
                base_url=address,
                trust_env=trusts_environment,
                # Loading certificates is slow, and plain HTTP has no use for them.
                verify=httpx.create_ssl_context(address.scheme == "https", trust_env=trusts_environment),
                limits=httpx.Limits(
                    max_connections=None, max_keepalive_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS
                ),
                headers={"content-type": "application/json", "user-agent": "mnemolog"},
            )
            self._client = self._new_client()
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise Invalid("the environment's proxy or certificate settings cannot be used") from None
        self._within_rate = Retrying(
            retry=retry_if_result(lambda response: response.status_code == httpx.codes.TOO_MANY_REQUESTS),
            wait=lambda state: _pause_asked_by(_last_response(state)),
            stop=stop_before_delay(timeout),
            retry_error_callback=_last_response,
        )
        forks.in_child(self._leave_connections)

    def _leave_connections(self) -> None:
        """On a socket that it shares with its parent, a child could be given the parent's answer."""
        if not self._client.is_closed:
            forks.abandon(self._client)
            self._client = self._new_client()

    def ask(
        self,
        token: str,
        path: str,
        body: bytes | None,
        parse: Callable[[bytes], Answer],
        *,
        writes: bool = False,
        is_long: bool = False,
    ) -> Answer:
        if self._client.is_closed:
            raise Unavailable("this ledger has been closed")
        request = self._client.build_request(
            "GET" if body is None else "POST",
            path,
            content=body,
            headers={"authorization": f"Bearer {token}", **spans.trace_headers()},
            timeout=httpx.Timeout(
                self._timeout, read=self._timeout * (_LONG_CALL_TIMEOUTS if is_long else 1)
            ),
        )
        response = self._within_rate(self._send, request, writes)
        with suppress(ValidationError, KeyError):
            if response.status_code == httpx.codes.OK:
                return parse(response.content)
            problem = wire.Problem.model_validate_json(response.content)
            raise ERRORS_BY_CODE[problem.code](problem.message)
        if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            raise TooLarge(f"a proxy before {self._name} refused the request as too large")
        was_turned_away = response.is_client_error or 300 <= response.status_code < 400
        cause = f"gave an answer that is not Mnemolog's (HTTP {response.status_code})"
        raise self._unanswered(cause, may_be_applied=writes and not was_turned_away)

    def _send(self, request: httpx.Request, writes: bool) -> httpx.Response:
        try:
            return self._client.send(request) if writes else _once_more(self._client.send, request)
        except _NEVER_SENT as error:
            raise self._unanswered(f"cannot be reached ({error})", may_be_applied=False) from None
        except httpx.TimeoutException:
            raise self._unanswered("did not answer in time", may_be_applied=writes) from None
        except httpx.RequestError:
            raise self._unanswered("closed the connection without answering", may_be_applied=writes) from None

    def _unanswered(self, cause: str, *, may_be_applied: bool) -> MnemologError:
        if may_be_applied:
            return OutcomeUnknown(
                f"{self._name} {cause}. The write may have been applied: retry with the same request_id"
            )
        return Unavailable(f"{self._name} {cause}")

    def close(self) -> None:
        self._client.close()


def _last_response(state: RetryCallState) -> Any:
    return state.outcome and state.outcome.result()


def _pause_asked_by(response: httpx.Response) -> int:
    asked = response.headers.get("retry-after", "")
    return max(1, int(asked)) if asked.isdecimal() else 1


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url)
        is_plain = not (address.userinfo or address.query or address.fragment)
        if address.host and is_plain and 0 <= (address.port or 0) < 65536:
            return address
    # The address is not quoted: a mistaken one may hold a token.
    raise Invalid("a server's address is like http://host:8750, with no user, password or query")
