"""The use cases, one group to a file. `Ledger` is their sum."""
