"""The database skips most texts before a subject's names are looked for. It must skip no spelling."""

import pytest

from tests.contract.support import ids

SPELLINGS = {
    "Iris Müller": ["IRIS MUELLER", "irismuller", "Muller, Iris", "IRIS MÜLLER", "Ms Mul\u200bler rang"],
    "Ada Lee Moss": ["ada.moss", "Dr Lee", "/p/Ada%20Lee%20%4Doss", "Ａｄａ Ｍｏｓｓ", "One\nAda Lee Moss"],
    "07700 900123": ["077-00-900-123", "(07700) 900 123"],
    "Li Wu": ["WU LI"],
    "王芳": ["请联系王芳"],
    "<*>": ["ask <*> first"],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_is_listed(ledger, name):
    ledger.remember("The printer needs toner")
    written = ledger.remember_many([{"text": text} for text in SPELLINGS[name]])
    assert set(ledger.erase(subject=name, dry_run=True).undecided) == set(ids(written))


@pytest.mark.parametrize(
    ("typed", "matching"),
    [
        ("DOOR PIN 44_%1", "pin 44_%1"),
        ("Große Straße", "GROSSE"),
        ('Said "no"\ntwice', '"no"\nt'),
        ("?!", "?!"),
    ],
)
def test_matching_finds_text_in_any_case(ledger, typed, matching):
    _, wanted = ledger.remember_many([{"text": "Door pin 4401"}, {"text": typed}])
    assert ledger.erase(matching=matching, dry_run=True).memories == [wanted.id]
