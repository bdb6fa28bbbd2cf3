"""Runs the real commands on a real ledger, in this process unless a test needs pipes or a terminal."""

import json
import os

import pytest
from click.testing import CliRunner

from mnemolog.interfaces.cli import main


class Cli:
    def run(self, *arguments, input=None):
        return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)

    def __call__(self, *arguments, input=None):
        """What a command that must succeed prints."""
        result = self.run(*arguments, input=input)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, *arguments, input=None):
        return json.loads(self(*arguments, "--json", input=input))

    def id(self, *arguments):
        return self.json(*arguments)["id"]

    def fails(self, *arguments, input=None):
        """The one message of a command that must fail."""
        result = self.run(*arguments, input=input)
        assert result.exit_code != 0
        assert result.stdout == ""
        [message] = result.stderr.splitlines()
        return message


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "ledger"


@pytest.fixture
def cli(folder, monkeypatch):
    for name in list(os.environ):
        if name.startswith("MNEMOLOG_") and not name.startswith("MNEMOLOG_TEST"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("MNEMOLOG_LEDGER", str(folder))
    monkeypatch.setenv("MNEMOLOG_EMBEDDER", "none")
    return Cli()
