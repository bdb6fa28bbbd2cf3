"""The command line on a fresh ledger, as in tests/cli."""

from tests.cli.conftest import cli, folder  # noqa: F401
