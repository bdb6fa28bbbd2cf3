"""Status, verification and rebuilds."""
