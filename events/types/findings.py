"""What stream processors conclude from text, and undoing it."""

from typing import Literal

from mnemolog.events.types.base import NotePayload, Stored, Targeted


class Guess(Stored):
    """Of another memory than the event's target."""

    memory: str
    judge: str
    confidence: int  # in thousandths


class FoundOutdated(Targeted):
    """A later memory has changed what the target says."""

    type: Literal["found_outdated"] = "found_outdated"
    by: Guess
    # Sure enough to withhold the target, and not only to mark it.
    is_sure: bool = False


class FoundSources(Targeted):
    """The target drew on these, of the memories that its decision was served."""

    type: Literal["found_sources"] = "found_sources"
    sources: tuple[Guess, ...]


class Reinstated(Targeted):
    """What was found about the target is wrong."""

    payload = NotePayload

    type: Literal["reinstated"] = "reinstated"
