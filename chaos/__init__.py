"""Fault runs: real processes, real faults, and a checker that shares no code with the ledger."""
