"""The ledger over HTTP. It needs the extra `server`."""
