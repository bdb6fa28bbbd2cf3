"""Finds, loads and runs a sentence model. Needs the extra `semantic`."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

from mnemolog.events.errors import Unavailable
from mnemolog.projections.search.model_config import HUB_SECONDS, ModelConfig

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MOST_TOKENS = 256
# Multilingual models have vocabularies of over 100,000.
_LARGEST_ENGLISH_VOCABULARY = 60_000
_MOST_PIECES_A_WORD = 2
_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "weightedmean_tokens": lambda tokens: np.average(tokens, axis=0, weights=np.arange(len(tokens)) + 1),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
_loading = threading.Lock()


class OnnxModel:
    def __init__(self, weights: Path, tokenizer_file: Path, config: ModelConfig) -> None:
        if config.pooling not in _POOLINGS:
            raise Unavailable(
                f"its config is not valid, or asks for a pooling other than {', '.join(_POOLINGS)}"
            )
        self._config = config
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Indexing shares the machine with the application that it serves.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file)
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._only_english = self._tokenizer.get_vocab_size() <= _LARGEST_ENGLISH_VOCABULARY

    def embed(self, text: str, prefix: str) -> Any:
        # One text a run: a quantised model scales by the whole batch, so company would change a vector.
        ids = np.array([self._tokenizer.encode(prefix + text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        if output.ndim == 1:  # The model has pooled them itself.
            return output
        if prefix and not self._config.pools_prefix and self._config.pooling != "cls":
            output = output[len(self._tokenizer.encode(prefix).ids) - 1 :]
        return _POOLINGS[self._config.pooling](output)

    def can_read(self, text: str) -> bool:
        """An English model shatters codes and other languages into pieces, and finds all such texts alike."""
        if not self._only_english:
            return True
        words = [word.strip(".,;:!?\"'()").removesuffix("'s") for word in text.split()]
        letters = [character for character in text if character.isalpha()]
        pieces = len(self._tokenizer.encode(" ".join(words), add_special_tokens=False).ids)
        mostly_latin = 2 * sum(letter < "\u0250" for letter in letters) > len(letters)
        return mostly_latin and pieces <= _MOST_PIECES_A_WORD * len(words) + 1


def load(name: str, config: ModelConfig) -> OnnxModel:
    """The model in a folder or a hub repository. A process loads each once."""
    with _loading:
        return _load(name, config)


@cache
def _load(name: str, config: ModelConfig) -> OnnxModel:
    folder = Path(name) if Path(name).is_dir() else _cached(name) or _download(name)
    weights = _weights_in(folder)
    if weights is None:
        raise Unavailable(f"its folder needs {_TOKENIZER} and one of {', '.join(_WEIGHTS)}")
    return OnnxModel(weights, folder / _TOKENIZER, config)


def _weights_in(folder: Path) -> Path | None:
    present = (folder / name for name in _WEIGHTS if (folder / name).exists())
    return next(present, None) if (folder / _TOKENIZER).exists() else None


def _cached(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        found = try_to_load_from_cache(repository, _TOKENIZER)
        if isinstance(found, str) and _weights_in(Path(found).parent):
            return Path(found).parent
    return None


def _download(repository: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    try:
        # A download retries for half a minute when the hub is out of reach. This asks once.
        get_hf_file_metadata(hf_hub_url(repository, _TOKENIZER), timeout=HUB_SECONDS)
        for name in _WEIGHTS:
            with suppress(EntryNotFoundError):
                hf_hub_download(repository, name)
                break
        return Path(hf_hub_download(repository, _TOKENIZER)).parent
    except Exception as error:  # The hub's client raises its HTTP library's errors, which vary by version.
        cause = type(error).__name__
        raise Unavailable(
            f"it is not a folder, and the Hugging Face hub did not supply it ({cause})"
        ) from None
