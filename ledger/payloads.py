"""Opened payloads, read as the classes that their events declare."""

from functools import cache
from typing import TypeVar

from mnemolog.events.sealing import Payload
from mnemolog.events.types import EventPayload, NotePayload

Typed = TypeVar("Typed", bound=EventPayload)


class Payloads:
    """By the position of their event. One that was erased is not among them, and reads as blank."""

    def __init__(self, opened: dict[int, Payload]) -> None:
        self._opened = opened

    def __contains__(self, position: int) -> bool:
        return position in self._opened

    def __len__(self) -> int:
        return len(self._opened)

    def at(self, position: int | None, shape: type[Typed]) -> Typed:
        if (opened := self._opened.get(position or 0)) is None:
            return _blank(shape)  # type: ignore[return-value]
        return shape(**opened)

    def opened(self, position: int) -> Payload:
        return self._opened.get(position, {})

    def reason(self, position: int | None) -> str | None:
        return self.at(position, NotePayload).reason


@cache
def _blank(shape: type[EventPayload]) -> EventPayload:
    return shape()
