"""An OpenAI-compatible chat service."""

from collections.abc import Mapping, Sequence

from mnemolog.events.errors import Invalid
from mnemolog.projections.search.failures import Refused, TimedOut
from mnemolog.projections.search.model_endpoint import ModelEndpoint

_LONGEST_ANSWER_BYTES = 4_000_000


class Unanswered(Exception):
    """The model gave nothing usable for this question."""


class ChatEndpoint:
    def __init__(self, url: str, model: str, *, key: str | None = None, timeout: float = 120) -> None:
        self.model = model
        self._endpoint = ModelEndpoint(
            url,
            "/chat/completions",
            key=key,
            timeout=timeout,
            patience=timeout,
            most_bytes=_LONGEST_ANSWER_BYTES,
        )

    def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        try:
            answer = self._endpoint.post({"model": self.model, "messages": messages})
            content = answer["choices"][0]["message"]["content"]
        except (Refused, TimedOut) as cause:
            raise Unanswered(str(cause)) from None
        except (LookupError, TypeError):
            raise Invalid("the endpoint's answer is not a chat completion: check its address") from None
        return content if isinstance(content, str) else ""

    def close(self) -> None:
        self._endpoint.close()
