"""An OpenAI-compatible chat service. Its errors may quote what was sent, so only their status is kept."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import httpx
import orjson

from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.storage.addresses import is_loopback

_PATH = "/chat/completions"
_FITS_A_HEADER = re.compile(r"[!-~]+")
# These are about the request, such as its length, so another question may fare better.
_REFUSES_THE_QUESTION = (400, 413, 422)
_LONGEST_ANSWER_BYTES = 4_000_000
_PASSING = (408, 409, 429)


class Unanswered(Exception):
    """The model gave nothing usable for this question."""


class ChatEndpoint:
    def __init__(self, url: str, model: str, *, key: str | None = None, timeout: float = 120) -> None:
        address = _parse(url)
        key = (key or "").strip()
        if key and not _FITS_A_HEADER.fullmatch(key):
            raise Invalid("the endpoint's key has a space or a character that a header cannot carry")
        self.model, self._timeout = model, timeout
        self._url = address.copy_with(path=address.path.rstrip("/").removesuffix(_PATH) + _PATH)
        self._client = httpx.Client(
            headers={"authorization": f"Bearer {key}"} if key else None,
            timeout=timeout,
            trust_env=not is_loopback(address.host),  # What is meant for this machine stays on it.
            verify=address.scheme == "https",
        )

    def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        try:
            response, body = self._post(messages)
        except httpx.ReadTimeout:
            raise Unanswered("the model did not answer in time") from None
        except httpx.RequestError:
            raise Unavailable("the endpoint could not be reached") from None
        answered = f"the endpoint answered with status {response.status_code}"
        if response.status_code in _REFUSES_THE_QUESTION:
            raise Unanswered(answered)
        if response.is_server_error or response.status_code in _PASSING:
            raise Unavailable(answered)
        if not response.is_success:
            raise Invalid(f"{answered}: check its address, the model's name and the key")
        try:
            content = orjson.loads(body)["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError):
            raise Invalid("the endpoint's answer is not a chat completion: check its address") from None
        return content if isinstance(content, str) else ""

    def _post(self, messages: Sequence[Mapping[str, str]]) -> tuple[httpx.Response, bytearray]:
        deadline, body = time.monotonic() + self._timeout, bytearray()
        # Nothing else is sent: servers differ in which of the other options they refuse.
        question = {"model": self.model, "messages": messages}
        with self._client.stream("POST", self._url, json=question) as response:
            # The client's timeout is for each read, and some servers send blanks to keep it from running out.
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(body) > _LONGEST_ANSWER_BYTES:
                    raise Unanswered("the model's answer is too long")
        return response, body

    def close(self) -> None:
        self._client.close()


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and not address.userinfo:
            return address
    raise Invalid("an endpoint is a URL like http://127.0.0.1:11434/v1, with its key given apart")
