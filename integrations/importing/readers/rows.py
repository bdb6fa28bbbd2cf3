"""A record of another system's listing, whose fields are checked as they are read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mnemolog.events.errors import Invalid, MnemologError
from mnemolog.integrations.importing import json_values
from mnemolog.integrations.importing.entries import Note
from mnemolog.integrations.importing.source import Source


@dataclass(frozen=True)
class Row:
    place: str
    values: Mapping[str, Any]

    @classmethod
    def of(cls, place: str, value: Any) -> "Row":
        if not isinstance(value, dict):
            raise Invalid(f"{place}: it is not a JSON object")
        return cls(place, value)

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def text(self, name: str) -> str | None:
        """None if it is absent or blank. A number is taken as text, since ids and times may be either."""
        value = self.values.get(name)
        if not isinstance(value, str | int | float | None):
            raise Invalid(f"{self.place}: {name} must be text")
        return None if value is None or not str(value).strip() else str(value)

    def required(self, name: str) -> str:
        if (value := self.text(name)) is None:
            raise Invalid(f"{self.place}: it has no {name}")
        return value

    def texts(self, name: str) -> list[str]:
        return list(filter(None, (Row(self.place, {name: item}).text(name) for item in self._list(name))))

    def rows(self, name: str) -> list["Row"]:
        return [Row.of(f"{self.place}, {name}[{at}]", item) for at, item in enumerate(self._list(name))]

    def object(self, name: str) -> dict[str, Any]:
        if not isinstance(value := self._parsed(name), dict | None):
            raise Invalid(f"{self.place}: {name} must be a JSON object")
        return value or {}

    def metadata(self, *names: str) -> dict[str, Any] | None:
        """Its own metadata, and these fields, which have no better place."""
        kept = {name: self.values[name] for name in names if self.values.get(name) not in (None, "", [])}
        return {**kept, **self.object("metadata")} or None

    def _list(self, name: str) -> list[Any]:
        if not isinstance(value := self._parsed(name), list | None):
            raise Invalid(f"{self.place}: {name} must be a list")
        return value or []

    def _parsed(self, name: str) -> Any:
        """Tables hold JSON as text."""
        value = self.values.get(name)
        try:
            return value if not isinstance(value, str) else json_values.parse(value) if value else None
        except MnemologError:
            raise Invalid(f"{self.place}: {name} is not valid JSON") from None


def first_listed(source: Source, member: str) -> set[str]:
    """The fields of a listing's first row, to recognise it by."""
    rows = source.first.get(member, [source.first])
    return set(rows[0]) if isinstance(rows, list) and rows and isinstance(rows[0], dict) else set()


def listed(source: Source, member: str) -> Iterator[Row | Note]:
    """Bare rows, or those in `member` of each page. A listing that lacks some of its pages gets a note."""
    count = total = 0
    for line, value in source.values():
        page = Row.of(f"line {line}", value)
        rows = page.rows(member) if member in page else [page]
        count += len(rows)
        if member in page and isinstance(stated := value.get("total"), int):
            total = max(total, stated)
        yield from rows
    if count < total:
        yield incomplete(count, total)


def incomplete(count: int, total: int) -> Note:
    return Note(
        f"The listing holds {count:,} of {total:,} records: save its other pages too.", is_partial=True
    )


def scope_of(group: str, name: str | None) -> str | None:
    """Another system's name as one segment, so that `a/b` does not fall within what `a` may read."""
    return name and f"{group}/{name.replace('%', '%25').replace('/', '%2F')}"
