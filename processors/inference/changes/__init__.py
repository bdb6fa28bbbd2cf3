"""Decides which earlier notes a new one outdates. docs/judges.md gives the method."""

from mnemolog.processors.inference.judging import ChangeJudge
from mnemolog.projections.search.embedders import Embedder


def change_judge(embedder: Embedder | None) -> ChangeJudge:
    # Importing the judge loads its word lists.
    from mnemolog.processors.inference.changes.judge import RuleJudge

    return RuleJudge(embedder)
