"""The use cases, in a folder a feature. `api.Ledger` gathers them."""
