"""Thin layers over `Ledger`."""
