"""A month of plain notes by three agents on 50 customers, with 100 changes of address, plan or contact.

Each agent words things in its own way. Each customer has a scope, and a summary after every week.
"""

import random
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
_CUSTOMERS, _CHANGES, _WEEKS = 50, 100, 4
_ATTRIBUTES = ("address", "plan", "contact")


def month(wording: Path, seed: int = 1) -> list[Record]:
    chance, words = random.Random(seed), tomllib.loads(wording.read_text(encoding="utf-8"))
    names = chance.sample([f"{a} {b}" for a in words["company"] for b in words["trade"]], _CUSTOMERS)
    slots = [(name, attribute) for name in names for attribute in _ATTRIBUTES]
    weeks = {slot: chance.randrange(1, _WEEKS) for slot in chance.sample(slots, _CHANGES)}
    return [record for name in names for record in _customer(name, weeks, words, chance)]


def _customer(
    name: str, weeks: dict[tuple[str, str], int], words: dict[str, Any], chance: random.Random
) -> Iterator[Record]:
    people = zip(chance.sample(words["first"], 3), chance.sample(words["last"], 3), strict=True)
    *contacts, other = (" ".join(person) for person in people)
    places = zip(chance.sample(words["street"], 2), chance.sample(words["town"], 2), strict=True)
    values = {
        "address": [f"{chance.randrange(1, 300)} {street}, {town}" for street, town in places],
        "plan": chance.sample(words["plans"], 2),
        "contact": contacts,
    }
    current = {attribute: first for attribute, (first, _) in values.items()}
    stating: dict[str, list[str]] = defaultdict(list)
    refs = (f"{name}.{number}" for number in range(1000))

    def note(forms: list[str], kind: str = "report", **more: Any) -> Record:
        form, ref = chance.choice(forms), next(refs)
        for attribute in _ATTRIBUTES:
            if f"{{{attribute}}}" in form:
                stating[attribute].append(ref)
        text = form.format(name=name, other=other, number=chance.randrange(100, 9999), **current, **more)
        return {"ref": ref, "text": text, "kind": kind, "scope": f"customers/{name}"}

    for week in range(_WEEKS):
        for attribute in _ATTRIBUTES:
            if week == 0 or (weeks.get((name, attribute)) != week and chance.random() < 0.15):
                yield note(words["states"][attribute])
            elif weeks.get((name, attribute)) == week:
                stale = stating.pop(attribute)
                old, current[attribute] = values[attribute]
                change = note(words["changes"][attribute], old=old)
                yield change | {"replaces": stale, "attribute": _ATTRIBUTES.index(attribute)}
        for form in chance.sample(words["events"], 3):
            yield note([form])
        yield note(words["summaries"], "summary")
