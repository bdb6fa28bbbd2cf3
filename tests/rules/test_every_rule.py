from pathlib import Path

from mnemolog.events.types import EVENT_TYPES
from mnemolog.processors.rules.registry import FOR_ACTORS, FOR_THE_LEDGER


def test_every_type_of_event_has_a_rule_and_a_spec():
    specs = "".join(file.read_text() for file in Path(__file__).parent.glob("*.py"))
    assert {*FOR_ACTORS, *FOR_THE_LEDGER} == set(EVENT_TYPES.values())
    assert [kind.__name__ for kind in EVENT_TYPES.values() if kind.__name__ not in specs] == []
