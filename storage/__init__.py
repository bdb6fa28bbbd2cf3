"""Where bytes live: the databases, the vault, the registry of spaces, and both logs."""
