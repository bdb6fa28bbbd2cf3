"""How a local model is meant to be used, from the files that Sentence Transformers saves beside it."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson

_POOLING, _PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
_MODES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}
HUB_SECONDS = 5


class ModelConfig(NamedTuple):
    # Empty if the files cannot be understood.
    pooling: str = "mean"
    query_prefix: str = ""
    text_prefix: str = ""
    pools_prefix: bool = True

    def mark(self) -> str:
        """For the embedder's name, so that vectors which were made in another way are made again."""
        if self._replace(query_prefix="") == ModelConfig():
            return ""
        return f" ({hashlib.sha256(orjson.dumps(tuple(self))).hexdigest()[:8]})"


def read(model: str) -> ModelConfig:
    """Of a folder or a hub repository."""
    try:
        pooling, more = (_load(model, name) for name in (_POOLING, _PROMPTS))
        flagged = [name.removeprefix("pooling_mode_") for name in pooling if pooling[name] is True]
        modes = [_MODES.get(name, name) for name in flagged if f"pooling_mode_{name}" in pooling]
        prompts = more.get("prompts") or {}
        usual = prompts.get(more.get("default_prompt_name")) or ""
        return ModelConfig(
            str(pooling.get("pooling_mode") or "+".join(modes) or "mean"),
            str(prompts.get("query") or usual),
            str(next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), usual)),
            pooling.get("include_prompt") is not False,
        )
    except (OSError, ValueError, TypeError, AttributeError):
        return ModelConfig(pooling="")


def _load(model: str, name: str) -> Any:
    path = Path(model, name) if Path(model).is_dir() else _from_hub(model, name)
    return orjson.loads(path.read_text("utf-8-sig")) if path and path.exists() else {}


def _from_hub(repository: str, name: str) -> Path | None:
    # The hub's client raises its HTTP library's errors, which vary by version.
    with suppress(Exception):
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

        if isinstance(found := try_to_load_from_cache(repository, name), str):
            return Path(found)
        # A download retries for half a minute when the hub is out of reach. This asks once.
        get_hf_file_metadata(hf_hub_url(repository, name), timeout=HUB_SECONDS)
        return Path(hf_hub_download(repository, name))
    return None
