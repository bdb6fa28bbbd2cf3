import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.changes import OWN_NOTES, measure, read_cases
from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.changes import change_judge
from mnemolog.processors.inference.judging import Note
from mnemolog.projections.search.embedders import DEFAULT_MODEL, LocalEmbedder

JUDGE = change_judge(None)


def judged(*notes, judge=JUDGE, scope=""):
    """What the last note does to each of the others. A note is a text, or a kind and a text."""
    kinds_and_texts = [note if isinstance(note, tuple) else ("report", note) for note in notes]
    *earlier, new = (Note(str(n), text, kind, scope=scope) for n, (kind, text) in enumerate(kinds_and_texts))
    verdicts = {verdict.id: verdict for verdict in judge.outdated(new, earlier)}
    assert all(0 < verdict.confidence <= 1 for verdict in verdicts.values())
    outcomes = {name: "withheld" if verdict.is_sure else "marked" for name, verdict in verdicts.items()}
    return [outcomes.get(note.id, "kept") for note in earlier]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Dana lives in Leeds.", "Dana moved to Bristol."),
        ("Harbor Lane ships to 12 Mill Road.", "Harbor Lane moved to 9 Quay Street."),
        ("Harbor Lane is on the Gold plan.", "Harbor Lane downgraded to Silver."),
        ("Current tier: Gold", "Moved them to Silver"),
        ("Their contact is Dana Wu.", "Marcus Bell is now their contact."),
        ("Ola's manager is Kim.", "Ola now reports to Ravi."),
        ("The upload limit is 10 MB.", "The upload limit was raised to 1 GB."),
        ("The audit is on 3 May.", "The audit has been postponed to 9 June."),
    ],
)
def test_a_plain_change_withholds_the_old_note(old, new):
    assert judged(old, new) == ["withheld"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The audit is on 3 May.", "The audit is on 9 June."),
        ("Dana lives in England.", "Dana lives in Leeds."),
        ("Dana lives in New York.", "Dana now lives in NYC."),
        ("The price is $20.", "The price is now $18 in Europe."),
        ("Ticket 41 is open.", "Ticket 41 is closed."),
        ("The bridge was designed by Ana Roe.", "The bridge was designed by Lee Poe."),
        ("I love olives.", "I used to love olives, but now I find them too salty."),
        ("Leo takes violin lessons.", "Leo has stopped violin."),
        ("Prefers busy cafes for working.", "Prefers the library over cafes."),
        ("The contact at Acme is Joan Wills.", "Joan has left Acme."),
        (("summary", "Quiet week. Joan Wills is content."), "Joan Wills has handed over to Raj Mehta."),
        ("Dana lives in Leeds.", "Dana is temporarily living in York."),
        ("Dana lives in Leeds and has two cats.", "Dana moved to Bristol."),
        ("Dana lives in Leeds with Sam.", "Dana moved to Bristol."),
        (("source", "Dana: I live in Leeds."), ("source", "Dana: I moved to Bristol!")),
        ("Dana lives in Leeds.", ("summary", "Dana moved to Bristol.")),
    ],
)
def test_a_change_that_leaves_doubt_or_other_facts_only_marks(old, new):
    assert judged(old, new) == ["marked"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Dana lives in Leeds.", "Dana is based in Leeds."),
        ("Dana lives in Leeds.", "Dana used to live in York."),
        ("They are on Silver.", "They were on Gold until May."),
        ("They are on Silver.", "Audit logs require the Gold plan."),
        ("They are on Silver.", "Explained the difference between Pro and Gold."),
        ("Dana lives in Leeds.", "Has Dana moved to Bristol?"),
        ("Dana lives in Leeds.", "Dana plans to move to Bristol."),
        ("Dana lives in Leeds.", "Dana is moving to Bristol next year."),
        ("Dana lives in Leeds.", "If Dana moves to Bristol, she will sell the car."),
        ("Dana lives in Leeds.", "Dana has not moved to Bristol."),
        ("Dana lives in Leeds.", "Dana's sister moved to Bristol."),
        ("Dana Wu lives in Leeds.", "Dana Lee moved to Bristol."),
        ("Dana works at Figma.", "Dana moved to Bristol."),
        (("source", "Dana: I live in Leeds."), ("source", "Omar: I moved to Bristol!")),
        ("Ticket 8841 is open.", "Ticket 8842 is now closed."),
        ("Staging runs Postgres 14.", "Upgraded production to Postgres 16."),
        ("Omar is allergic to nuts.", "Omar is allergic to latex."),
        ("The importer supports CSV.", "The importer now supports JSON."),
        ("Omar ran 5 km on Monday.", "Omar ran 8 km on Friday."),
        ("The audit is on 3 May.", "The audit has not changed."),
        ("The timeout is 60 seconds.", "The timeout is now 1 minute."),
        ("The fee is $1,200.", "The fee is now 1200 dollars."),
        ("The audit is on 2025-05-03.", "The audit is now on May 3rd."),
        ("Der Server steht in Berlin.", "Der Drucker steht in Hamburg."),
        ("El pedido 12 llegó el lunes.", "El pedido 13 llegó el martes."),
        ("田中さんは東京に住んでいます。", "田中さんは寿司が好きです。"),
    ],
)
def test_a_note_that_changes_nothing_leaves_the_old_one(old, new):
    assert judged(old, new) == ["kept"]


def test_every_note_that_states_the_old_value_is_found():
    assert judged(
        "Acme is on the Gold plan.",
        "Acme's contact is Joan Wills.",
        ("summary", "Acme (Gold) had a quiet week. Joan Wills asked for an invoice."),
        "Birch is on the Gold plan.",
        "Acme is on Gold and pays by card.",
        "Acme switched to the Silver plan.",
    ) == ["withheld", "kept", "marked", "kept", "marked"]


def test_a_thing_with_a_like_name_and_the_same_value_is_left():
    notes = "Alder Labs is on the Gold plan.", "Alder Dental is on the Gold plan."
    assert judged(*notes, "Alder Dental switched to Silver.") == ["kept", "withheld"]


def test_a_stale_summary_does_not_outdate_the_change_that_it_missed():
    summary = ("summary", "Acme is on the Gold plan and is happy.")
    assert judged("Acme is on Gold and pays by card.", "Acme moved to Silver.", summary) == ["kept", "kept"]


def test_a_note_without_a_name_is_about_the_last_one_named_and_withholds_nothing():
    assert judged("Ana lives in Leeds.", "Bo lives in York.", "She moved to Hull.") == ["kept", "marked"]


def test_the_scope_says_who_is_meant():
    notes = ("Harbor Lane is on the Gold plan.", "Moved them to Silver.")
    assert judged(*notes, scope="clients/harbor-lane") == ["withheld"]
    assert judged(*notes, scope="clients") == ["marked"]


def test_a_model_that_is_not_there_is_tried_once_and_done_without():
    class Missing:
        name, tries = DEFAULT_MODEL, 0

        def embed(self, texts):
            self.tries += 1
            raise Unavailable("no such model")

    embedder = Missing()
    judge = change_judge(embedder)
    for _ in range(3):
        assert judged("Dana lives in Leeds.", "Dana moved to Bristol.", judge=judge) == ["withheld"]
    assert embedder.tries == 1


def test_another_model_is_sent_nothing():
    class Other:
        name = "text-embedding at example.com"

        def embed(self, texts):
            raise AssertionError(texts)

    assert judged("Dana lives in Leeds.", "Dana moved to Bristol.", judge=change_judge(Other())) == [
        "withheld"
    ]


def test_any_text_can_be_judged():
    chance = random.Random(16)
    pieces = "Dana moved to from , . : ; ( ) - -> 's is now not used 12 3pm $4 1.2.3.4"
    pieces = [
        *pieces.split(" "),
        "speaking of",
        "instead of",
        "Mill Road",
        "likes",
        "has left",
        *"\x00😀²٣İ\n?é東",
        "ſix",
        "May",
        "Gold",
    ]
    texts = [" ".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(1500)]
    for start in range(0, len(texts), 10):
        assert len(judged(*texts[start : start + 10])) == 9


@pytest.mark.parametrize(
    "filler", ["a", "1", "1,", "a.", "a-", " ", "A ", "Ann now pays $1. ", "/a", "1 Aa "]
)
def test_a_huge_note_is_judged_by_its_opening(filler):
    rest = filler * (1_000_000 // len(filler))
    assert judged(f"Dana lives in Leeds. {rest}", "Dana moved to Bristol.") == ["marked"]


def test_threads_that_share_a_judge_agree():
    records = list(read_cases(OWN_NOTES / "tuning" / "people.txt"))
    shared = change_judge(None)
    with ThreadPoolExecutor(4) as pool:
        tallies = list(pool.map(lambda _: measure(shared, records), range(4)))
    assert [tally.mistakes for tally in tallies] == [measure(JUDGE, records).mistakes] * 4


def test_verdicts_are_the_same_in_every_process_and_need_no_numpy():
    program = """
import sys
from benchmarks.changes import OWN_NOTES, change_judge, measure, read_cases
print(measure(change_judge(None), list(read_cases(OWN_NOTES / "tuning" / "wordy.txt"))).mistakes)
assert "numpy" not in sys.modules
"""
    root = Path(__file__).parents[2]
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=root, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("embedder", [None, LocalEmbedder()], ids=["words", "meaning"])
def test_the_rates_on_the_held_out_notes_hold(embedder):
    tally = measure(change_judge(embedder), list(read_cases(OWN_NOTES / "held-out" / "everyday.txt")))
    assert tally.found / tally.replacements >= 0.7
    assert len(tally.wrongly_marked) / tally.notes <= 0.05
    assert len(tally.wrongly_withheld) / tally.notes <= 0.01


def test_the_default_model_has_a_say():
    new, earlier = Note("new", "The audit is on 9 June."), [Note("old", "The audit is on 3 May.")]
    [by_words], [by_meaning] = (change_judge(each).outdated(new, earlier) for each in (None, LocalEmbedder()))
    assert by_meaning.confidence != by_words.confidence
