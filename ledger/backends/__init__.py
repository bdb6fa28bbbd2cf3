"""Where a ledger's calls are carried out: in a folder, on a cluster, or by a server."""
