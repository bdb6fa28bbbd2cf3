"""A space of its own for each test, in a folder that a file's tests share."""

import uuid

import pytest

import mnemolog


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ledger")


@pytest.fixture
def ledger(folder):
    with mnemolog.open(folder, space=uuid.uuid4().hex, embedder="none") as opened:
        yield opened
