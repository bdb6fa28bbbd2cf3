"""What turns text into vectors. Heavy libraries are imported only when a model is first used."""

import os
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable
from urllib.parse import urlsplit

from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.projections.search import model_config
from mnemolog.projections.search.model_config import ModelConfig

if TYPE_CHECKING:
    from mnemolog.projections.search.onnx_model import OnnxModel

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_FLOOR = 0.35
# A search may be waiting. The index waits out longer limits itself.
_PATIENCE_SECONDS = 2.0
_MOST_BYTES = 64_000_000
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
    """An ONNX sentence model, named by its Hugging Face repository or its folder."""

    def __init__(self, model: str = DEFAULT_MODEL, *, floor: float = DEFAULT_FLOOR) -> None:
        self.floor = floor
        folder = Path(model).expanduser()
        self._source = str(folder.resolve()) if folder.is_dir() else model

    @cached_property
    def name(self) -> str:
        return self._source + self._config.mark()

    def embed(self, texts: Sequence[str]) -> Any:
        return [self._model.embed(text, self._config.text_prefix) for text in texts]

    def embed_query(self, text: str) -> Any:
        return self._model.embed(text, self._config.query_prefix) if self._model.can_read(text) else None

    @cached_property
    def _config(self) -> ModelConfig:
        # The default model needs none, and so asks nothing of the hub once it has been downloaded.
        return ModelConfig() if self._source == DEFAULT_MODEL else model_config.read(self._source)

    @cached_property
    def _model(self) -> "OnnxModel":
        if not _extra_is_installed():
            raise Unavailable("Mnemolog's extra `semantic` is not installed")
        from mnemolog.projections.search import onnx_model

        return onnx_model.load(self._source, self._config)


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
        from mnemolog.projections.search.model_endpoint import ModelEndpoint

        try:
            self._endpoint = ModelEndpoint(
                url,
                "/embeddings",
                key=key,
                timeout=timeout,
                patience=_PATIENCE_SECONDS,
                most_bytes=_MOST_BYTES,
            )
        except Invalid as error:
            raise Invalid(f"check the embedder's settings: {error}") from None
        weakref.finalize(self, self._endpoint.close).atexit = False
        if not model:
            raise Invalid("an embedding endpoint needs the name of a model: set MNEMOLOG_EMBEDDER_MODEL")
        self.name, self._model = f"{model} at {urlsplit(url).netloc}", model

    def embed(self, texts: Sequence[str]) -> Any:
        try:
            answer = self._endpoint.post({"model": self._model, "input": list(texts)})
        except Invalid as error:  # The settings are at fault, and not the call that needed a vector.
            raise Unavailable(str(error)) from None
        with suppress(LookupError, TypeError, AttributeError):
            # Some services leave out an index of 0, and some every index.
            found = {item.get("index", 0): item for item in answer["data"]}
            is_numbered = any("index" in item for item in answer["data"])
            items = [found[index] for index in range(len(texts))] if is_numbered else answer["data"]
            if len(answer["data"]) == len(texts):
                return [item["embedding"] for item in items]
        raise Unavailable("the endpoint's answer is not a list of embeddings")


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
