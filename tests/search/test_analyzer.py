import unicodedata
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog.projections import migrations
from mnemolog.projections.search import postings
from mnemolog.projections.search.analyzer import query_terms, text_terms
from mnemolog.projections.search.dates import day_terms, named_days
from mnemolog.projections.search.tables import documents
from mnemolog.storage.sql import RowWriter
from mnemolog.storage.sqlite import open_sqlite

TODAY = date(2024, 3, 6)  # A Wednesday.

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@seeded
@given(st.text())
def test_unicode_forms_give_the_same_terms(text):
    for form in ("NFC", "NFD", "NFKC"):
        assert text_terms(unicodedata.normalize(form, text)) == text_terms(text)


@seeded
@given(st.text())
def test_a_text_holds_every_term_that_it_would_search_for(text):
    assert set(query_terms(text)) <= set(text_terms(text))


def test_every_character_makes_terms_that_the_index_takes_whole(tmp_path):
    characters = [chr(code) for code in range(1, 0x20100) if not 0xD800 <= code < 0xE000]
    terms = sorted(set(text_terms(" ".join(characters))))
    groups = [[term] for term in terms]
    database = open_sqlite(tmp_path / "db", timeout=5, durable=False)
    migrations.upgrade(database)

    with database.writing() as connection:
        rows = [(1, position, None, False, 1, "", f" {term}") for position, term in enumerate(terms, 1)]
        RowWriter(documents).insert(connection, rows)
        in_the_tail = postings.find(connection, 1, groups, posted_through=0)
        postings.add_tail(connection, 1, posted_through=0)
        found = postings.find(connection, 1, groups, posted_through=len(terms))
    database.close()

    assert not set("".join(terms)) & set("\"'\\. ")
    assert found == in_the_tail == [{position + 1} for position in range(len(terms))]


@pytest.mark.parametrize(
    ("query", "text"),
    [("bought", "buying"), ("Ana’s", "ana"), ("İSTANBUL", "istanbul"), ("co\u00adoperate", "cooperation")],
)
def test_forms_of_a_word_meet(query, text):
    assert query_terms(query) == text_terms(text)


def test_words_that_share_only_a_character_do_not_meet():
    assert not set(query_terms("东京")) & set(text_terms("北京的天气"))


@pytest.mark.parametrize(
    ("query", "inside", "outside"),
    [
        ("on 8 May, 2023", date(2023, 5, 12), date(2022, 5, 8)),
        ("Sep 3rd", date(1999, 9, 3), date(1999, 9, 20)),
        ("in December 2023", date(2024, 1, 2), date(2023, 11, 20)),
        ("2024-02-29T10:00Z", date(2024, 2, 29), date(2024, 3, 29)),
    ],
)
def test_a_named_date_covers_the_week_after_it(query, inside, outside):
    days = set(named_days(query, TODAY).around)

    assert days.intersection(day_terms(inside))
    assert days.isdisjoint(day_terms(outside))


@pytest.mark.parametrize(
    "query", ["may I ask April", "31 February 2023", "9999-12-31", "0000-00", "5 markets"]
)
def test_what_is_no_date_names_no_days(query):
    assert named_days(query, TODAY).around == []


@pytest.mark.parametrize(
    ("query", "first", "days"),
    [
        ("today", date(2024, 3, 6), 1),
        ("Yesterday", date(2024, 3, 5), 1),
        ("three days ago", date(2024, 3, 3), 1),
        ("last Wednesday", date(2024, 2, 28), 1),
        ("this week", date(2024, 3, 4), 7),
        ("2 weeks ago", date(2024, 2, 19), 7),
        ("last month", date(2024, 2, 1), 29),
    ],
)
def test_a_relative_date_is_its_whole_day_week_or_month(query, first, days):
    expected = {day_terms(first + timedelta(offset))[0] for offset in range(days)}

    assert set(named_days(query, TODAY).around) == expected
