"""An OpenAI-compatible chat service. Its errors may quote what was sent, so only their status is kept."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import httpx

from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.ledger.backends.remote import is_loopback

_PATH = "/chat/completions"
_FITS_A_HEADER = re.compile(r"[!-~]+")
# These are about the request, such as its length, so another turn may fare better.
_REFUSES_THE_TURN = (400, 413, 422)
_PASSING = (408, 409, 429)


class Unanswered(Exception):
    """The model gave nothing usable for this turn."""


class ChatEndpoint:
    def __init__(self, url: str, model: str, *, key: str | None = None, timeout: float = 120) -> None:
        address = _parse(url)
        if key and not _FITS_A_HEADER.fullmatch(key):
            raise Invalid("the endpoint's key has a space or a character that a header cannot carry")
        self.model = model
        self._url = address.copy_with(path=address.path.rstrip("/").removesuffix(_PATH) + _PATH)
        self._client = httpx.Client(
            headers={"authorization": f"Bearer {key}"} if key else None,
            timeout=timeout,
            trust_env=not is_loopback(address.host),  # What is meant for this machine stays on it.
            verify=address.scheme == "https",
        )

    def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        # Nothing else is sent: servers differ in which of the other options they refuse.
        try:
            response = self._client.post(self._url, json={"model": self.model, "messages": messages})
        except httpx.ReadTimeout:
            raise Unanswered("the model did not answer in time") from None
        except httpx.RequestError:
            raise Unavailable("the endpoint could not be reached") from None
        answered = f"the endpoint answered with status {response.status_code}"
        if response.status_code in _REFUSES_THE_TURN:
            raise Unanswered(answered)
        if response.is_server_error or response.status_code in _PASSING:
            raise Unavailable(answered)
        if not response.is_success:
            raise Invalid(f"{answered}: check its address, the model's name and the key")
        try:
            content = response.json()["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise Invalid("the endpoint's answer is not a chat completion: check its address") from None
        return content if isinstance(content, str) else ""

    def close(self) -> None:
        self._client.close()


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and not address.userinfo:
            return address
    raise Invalid("an endpoint is a URL like http://127.0.0.1:11434/v1, with its key given apart")
