"""What a judge is given, and what it answers. A judge sees text, and nothing of the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Note:
    id: str
    text: str
    kind: str = "report"
    subjects: Sequence[str] = ()
    # The scope's name, which is empty at the root.
    scope: str = ""
    # When it was observed, in microseconds.
    at: int = 0


@dataclass(frozen=True, slots=True)
class Verdict:
    """Of one of the other notes that a judge was shown."""

    id: str
    # From 0 to 1.
    confidence: float
    judge: str
    # Sure enough to withhold the note, and not only to mark it. It does not apply to a source.
    is_sure: bool = False


class ChangeJudge(Protocol):
    def outdated(self, new: Note, earlier: Sequence[Note]) -> list[Verdict]:
        """Those of the earlier notes, which come oldest first, that state what `new` has changed."""


class SourceJudge(Protocol):
    def sources(self, note: Note, served: Sequence[Note]) -> list[Verdict]:
        """Those of the notes that its writer had been served which `note` draws on."""
