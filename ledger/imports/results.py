"""What an import returns."""

from mnemolog.ledger.results import Result


class Imported(Result):
    added: int
    # Imported before, or only a repeat of what the ledger holds.
    unchanged: int
    # Left out, because it or one of its sources has been erased.
    erased: int
    # Of those added, how many wait for a person.
    pending: int


class ImportCounts(Imported):
    # Imported before, and changed or ended since where they come from.
    corrected: int
    ended: int


class ImportedRecords(ImportCounts):
    # For each record, the memory that stands for it, if there is one yet.
    memories: list[str | None]
    # The indexes of those that `erased` counts.
    left_out: list[int]
    # Of those, how many were erased only where another import had put them.
    erased_elsewhere: int
    # The indexes of those that are `only_if_held`, and were not. No count includes them.
    passed_over: list[int]


class ImportedOrigins(Result):
    # For each origin, the memory that the last import of it made or repeated. None if that is `displaced`.
    memories: list[str | None]
    # The indexes of those whose memory a later import of the store has reworded.
    displaced: list[int]


class ImportedMemories(Result):
    # For each memory, the ids of all its versions, proposals included.
    versions: dict[str, list[str]]
    # The `after` of the next page. None if this one is past the end.
    next: int | None
