"""What search tells its callers."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Explanation(BaseModel):
    """Why a hit ranked: `score` is `keywords + meaning + conversation`, times each of `boosts`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    score: float
    # The query's terms that it holds, as stems. It holds those of a date if it was observed then.
    terms: list[str]
    keywords: float
    # None if it was not compared by meaning.
    meaning: float | None
    conversation: float
    boosts: dict[str, float]
    # Placed below a later version of itself, whatever its score.
    outdated: bool


class SearchStatus(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    mode: Literal["hybrid", "keywords"]
    embedder: str | None
    # Why only keywords are searched.
    reason: str | None
    # How many memories the embedder has yet to read. They are found by keyword meanwhile.
    waiting: int
    # How many it has refused to read. They are found by keyword only.
    skipped: int = 0
    # Where vectors are compared.
    vectors: Literal["pgvector", "process"]
