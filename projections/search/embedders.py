"""What turns text into vectors. Heavy libraries are imported only when a model is first used."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable
from urllib.parse import urlsplit

import orjson

from mnemolog.events.errors import Invalid, Unavailable

if TYPE_CHECKING:
    from mnemolog.projections.search.onnx_model import OnnxModel

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_FLOOR = 0.35
_EXTRA = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")


@runtime_checkable
class Embedder(Protocol):
    """Any object with these two can be an embedder.

    It may also have `floor`, the cosine similarity below which texts are unrelated, and
    `embed_query(text)`, which may return None for a query that the model cannot judge.
    """

    @property
    def name(self) -> str:
        """Vectors made under another name are made again."""

    def embed(self, texts: Sequence[str]) -> Any:
        """One vector a text, all of one length: a list of lists, or an array."""


class LocalEmbedder:
    """A mean-pooled ONNX sentence model, named by its Hugging Face repository or its folder."""

    def __init__(self, model: str = DEFAULT_MODEL, *, floor: float = DEFAULT_FLOOR) -> None:
        self.floor = floor
        folder = Path(model).expanduser()
        self.name = str(folder.resolve()) if folder.is_dir() else model

    def embed(self, texts: Sequence[str]) -> Any:
        return [self._model.embed(text) for text in texts]

    def embed_query(self, text: str) -> Any:
        return self._model.embed(text) if self._model.can_read(text) else None

    @cached_property
    def _model(self) -> "OnnxModel":
        if not _extra_is_installed():
            raise Unavailable("Mnemolog's extra `semantic` is not installed")
        from mnemolog.projections.search import onnx_model

        return onnx_model.load(self.name)


class EndpointEmbedder:
    """An OpenAI-compatible service. It is sent the text of every memory and query."""

    def __init__(
        self,
        url: str,
        model: str,
        *,
        key: str | None = None,
        timeout: float = 10,
        floor: float = DEFAULT_FLOOR,
    ) -> None:
        self.floor = floor
        try:
            address = urlsplit(url)
        except ValueError:
            address = urlsplit("")
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise Invalid("an embedding endpoint is a URL like https://host/v1, with its key given apart")
        if not model:
            raise Invalid("an embedding endpoint needs the name of a model: set MNEMOLOG_EMBEDDER_MODEL")
        self.name = f"{model} at {address.netloc}"
        path = address.path.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._url = address._replace(path=path).geturl()
        self._model, self._key, self._timeout = model, key, timeout

    def embed(self, texts: Sequence[str]) -> Any:
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        body = orjson.dumps({"model": self._model, "input": list(texts)})
        request = Request(self._url, body, {"Content-Type": "application/json"})
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with urlopen(request, timeout=self._timeout) as response:
                items = orjson.loads(response.read())["data"]
            return [item["embedding"] for item in sorted(items, key=lambda item: item["index"])]
        except HTTPError as error:
            # Its body may quote the text that was sent.
            error.close()
            raise Unavailable(f"the endpoint answered with status {error.code}") from None
        except OSError:
            raise Unavailable("the endpoint could not be reached") from None
        except (ValueError, LookupError, TypeError):
            raise Unavailable("the endpoint's answer is not a list of embeddings") from None


def choose(setting: Embedder | str | None) -> Embedder | str:
    """The embedder that an argument, or else the environment, asks for; or why there is none."""
    if setting is None:
        setting = os.environ.get("MNEMOLOG_EMBEDDER", "")
    if not isinstance(setting, str):
        if not isinstance(setting, Embedder):
            raise Invalid("an embedder is a model's name, a URL, or an object with `name` and `embed(texts)`")
        return setting
    if setting.lower() == "none":
        return "embeddings are turned off"
    if "://" in setting:
        model = os.environ.get("MNEMOLOG_EMBEDDER_MODEL", "")
        return EndpointEmbedder(setting, model, key=os.environ.get("MNEMOLOG_EMBEDDER_KEY"), floor=_floor())
    if not setting and not _extra_is_installed():
        return "Mnemolog's extra `semantic` is not installed"
    return LocalEmbedder(setting or DEFAULT_MODEL, floor=_floor())


def _floor() -> float:
    with suppress(ValueError):
        if 0 < (floor := float(os.environ.get("MNEMOLOG_EMBEDDER_FLOOR") or DEFAULT_FLOOR)) <= 1:
            return floor
    raise Invalid("MNEMOLOG_EMBEDDER_FLOOR must be a cosine similarity above 0 and at most 1")


def _extra_is_installed() -> bool:
    return all(map(find_spec, _EXTRA))
