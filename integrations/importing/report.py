"""What an import did, or would do."""

from collections import Counter

from mnemolog.integrations.importing.entries import Skip
from mnemolog.integrations.importing.preparing import Prepared
from mnemolog.ledger.imports.results import ImportCounts
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result

COUNTS = tuple(ImportCounts.model_fields)
_PLACES_SHOWN = 5
_MOST_REASONS = 50
_PREVIEW_CHARACTERS = 200


class Skipped(Result):
    reason: str
    count: int
    # The first few.
    places: list[str]


class Preview(Result):
    place: str
    kind: str
    scope: str | None
    # Its start.
    text: str

    @classmethod
    def of(cls, prepared: Prepared) -> "Preview":
        record = prepared.record
        return cls(
            place=prepared.provenance["place"],
            kind=record.get("kind", "report"),
            scope=record.get("scope"),
            text=record["text"][:_PREVIEW_CHARACTERS],
        )


class Gone(Result):
    id: str
    # Its start.
    text: str

    @classmethod
    def of(cls, memory: Memory) -> "Gone":
        return cls(id=memory.id, text=(memory.text or "")[:_PREVIEW_CHARACTERS])


class Report(ImportCounts):
    # Imported from this path before, no longer in it, and still current. Those expired count as `ended`.
    gone: int
    # The first few, expired or not.
    first_gone: list[Gone]
    format: str
    description: str
    # Whom it is written as, where that is not the caller.
    agents: list[str]
    skipped: list[Skipped]
    notes: list[str]
    dry_run: bool
    # In a dry run, the first entries as they were read.
    preview: list[Preview]


class Skips:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._places: dict[str, list[str]] = {}

    def add(self, skip: Skip) -> None:
        has_room = skip.reason in self._counts or len(self._counts) < _MOST_REASONS
        reason = skip.reason if has_room else "other reasons"
        self._counts[reason] += 1
        if self._counts[reason] <= _PLACES_SHOWN:
            self._places.setdefault(reason, []).append(skip.place.encode(errors="replace").decode())

    def summary(self) -> list[Skipped]:
        return [
            Skipped(reason=reason, count=count, places=self._places[reason])
            for reason, count in self._counts.most_common()
        ]


def total_of(reports: list[Report]) -> Report:
    """Of one import or more."""

    def joined(name: str) -> str:
        return ", ".join(dict.fromkeys(getattr(report, name) for report in reports))

    return Report(
        **{name: sum(getattr(report, name) for report in reports) for name in (*COUNTS, "gone")},
        first_gone=[each for report in reports for each in report.first_gone],
        format=joined("format"),
        description=joined("description"),
        agents=sorted({agent for report in reports for agent in report.agents}),
        skipped=[each for report in reports for each in report.skipped],
        notes=[each for report in reports for each in report.notes],
        dry_run=reports[0].dry_run,
        preview=[each for report in reports for each in report.preview],
    )
