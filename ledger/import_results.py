"""What an import returns."""

from mnemolog.results import Imported


class ImportCounts(Imported):
    # Imported before, and changed or ended since where they come from.
    corrected: int
    ended: int


class ImportedRecords(ImportCounts):
    # For each record, the memory that stands for it, if there is one yet.
    memories: list[str | None]
    # The indexes of those that `erased` counts.
    left_out: list[int]
