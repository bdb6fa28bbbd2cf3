"""What a program can name and look at, without a ledger."""

import inspect
from typing import get_args, get_type_hints
from unittest.mock import create_autospec

import pytest
from pydantic import BaseModel

import mnemolog
from mnemolog.ledger.api import CALLS
from mnemolog.ledger.memories.fields import Fields, Stated
from mnemolog.ledger.operations import OPERATIONS


def classes_in(hint, found):
    for part in get_args(hint):
        classes_in(part, found)
    if isinstance(hint, type) and hint.__module__.startswith("mnemolog.") and hint not in found:
        found.add(hint)
        if issubclass(hint, BaseModel):
            for field in get_type_hints(hint).values():
                classes_in(field, found)
    return found


def test_every_type_that_a_call_returns_is_exported():
    returned = set()
    for call in CALLS:
        classes_in(call.returns, returned)

    assert {mnemolog.Memory, mnemolog.Standing, mnemolog.Watch} <= returned
    exported = {getattr(mnemolog, name) for name in mnemolog.__all__}
    assert returned - exported == set()


def test_every_operation_is_a_method_under_its_own_name():
    assert set(OPERATIONS) - {call.name for call in CALLS} == {"narrow"}  # Its method returns a handle.
    assert [call.name for call in CALLS if getattr(mnemolog.Ledger, call.name).__name__ != call.name] == []


def test_every_field_that_can_be_written_is_read_back():
    assert Fields.__annotations__.keys() <= Stated.model_fields.keys()


def test_help_and_mocks_see_a_methods_arguments():
    assert {"text", "scope", "hints"} <= inspect.signature(mnemolog.Ledger.remember).parameters.keys()
    assert mnemolog.Ledger.remember.__doc__.startswith("Store a memory")

    mock = create_autospec(mnemolog.Ledger, instance=True)
    mock.remember("Text", scope="a")
    with pytest.raises(TypeError):
        mock.remember("Text", scop="a")
