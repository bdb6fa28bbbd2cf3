"""The change feed and its consumers."""
