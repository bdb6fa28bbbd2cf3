"""A memory is found however its identifiers, numbers, words and dates are written."""

from datetime import timedelta

import pytest

from mnemolog.projections import search
from mnemolog.projections.search import postings
from mnemolog.projections.search.tables import documents

pytestmark = pytest.mark.direct


def texts(ledger, query):
    return [memory.text for memory in ledger.recall(query)]


def test_an_identifier_ranks_above_its_own_pieces_in_another_order(ledger):
    pairs = {
        "172.16.4.9": ("Gateway 172.16.4.9:443", "Gateway 172.16.9.4"),
        "2.11.5": ("Pin 2.11.5", "Pin 2.5.11"),
        "Kim.Lee@dock.example": ("Mail kim.lee@dock.example.", "Mail lee.kim@dock.example"),
        "C++": ("Knows C++, badly", "Knows C"),
        ".NET": ("Runs .NET", "Mend the net"),
        "fe80::1:2": ("Link fe80::1:2", "Link fe80::2:1"),
        "3.12": ("Needs 3.12.1", "Needs 12.3.1"),
        "f#": ("Likes F#", "Likes plan F"),
    }
    ledger.remember_many([{"text": text} for pair in pairs.values() for text in pair])

    assert {query: texts(ledger, query)[0] for query in pairs} == {q: pair[0] for q, pair in pairs.items()}


def test_other_spellings_find_a_memory_and_no_other(ledger):
    found_by = {
        "Call parseHTTPHeader first": ["http header", "parse_http_header"],
        "Send an e-mail": ["email"],
        "Do the checkin": ["check-in"],
        "Costs 1,250,000.75": ["1250000"],
        "Owes 48200": ["48200"],
        "Paid 73900": ["73,900", "73 900"],
        "Ring +44 20 7946 0321": ["2079460321", "442079460321"],
        "Reverted 4be91c07d2aa53f1e8b6": ["4be91c0", "4BE91C07D2"],
        "Uses Terraform": ["terrafrom", "teraform", "terraforn", "Who broke terrraform?"],
        "Der Arbeitsvertrag endet": ["Vertrag"],
        "Schlüsselkasten": ["Schlüssel"],
        "הפגישה בירושלים": ["ירושלים", "לירושלים"],
        '{"note": "first\\nbollard"}': ["bollard"],
        "Frau Röhrmüller": ["Roehrmueller"],
        "Nach Köln": ["Koeln"],
        "Herr Jaeger": ["Jäger"],
        "Runs Docker": ["dokcer"],
        "Built on Vue.js": ["vuejs"],
        "Plan the rollout": ["roll out"],
        "Fetch the tide table": ["fetchTideTable"],
        "Die Rechnung kam": ["Stromrechnung"],
        "Pay NL91 ABNA 0417 1643 00": ["NL91ABNA0417164300"],
    }
    ledger.remember_many([{"text": text} for text in found_by])

    ledger.remember("48 crates and 200 drums")

    for text, queries in found_by.items():
        for query in queries:
            assert texts(ledger, query) == [text], query


def test_a_word_is_not_guessed_at_if_it_is_found_or_is_short(ledger):
    ledger.remember_many([{"text": text} for text in ("A complement", "A compliment", "The house")])

    assert texts(ledger, "complement") == ["A complement"]
    assert texts(ledger, "horse") == []


def test_a_guess_reveals_no_hidden_word(ledger, actor):
    ledger.remember("A compliment", scope="open")
    ledger.remember("A complement", scope="closed")

    assert texts(actor("reader", read=["open"]), "complement") == ["A compliment"]


def test_a_tag_finds_its_memory(ledger):
    ledger.remember("Oil the winch", tags=["upkeep"])

    assert texts(ledger, "upkeep") == ["Oil the winch"]


def test_a_date_alone_finds_its_day_and_a_relative_one_ranks_it_first(ledger, clock):
    said = ("Bought rope", "Bought paint", "Bought tar")
    ledger.remember_many(
        [{"text": text, "observed_at": clock.now - timedelta(n)} for n, text in enumerate(said)]
    )

    ledger.remember("It happened long ago", observed_at="2001-01-01")

    assert texts(ledger, "weather today") == []
    for query in (
        "2099-12-31",
        "31.12.2099",
        "12/31/2099",
        "Dec. 31",
        "last night",
        "past 2 days",
        "What happened on 31 December?",
        "yesterday",
    ):
        assert "Bought paint" in texts(ledger, query), query
    assert texts(ledger, "What did we buy today?")[0] == "Bought rope"


@pytest.mark.parametrize("piece", ["a", "1", "a.", "1,", "a-", "aB", "a@", "1 ", "A", "a_", "a+", "111,"])
def test_the_largest_text_of_any_one_pattern_is_indexed_and_searched(ledger, piece):
    text = f"mast {piece * (250_000 // len(piece))}"
    memory = ledger.remember(text)

    assert ledger.recall(text) == [memory]


def test_reindexing_replaces_the_terms_of_an_earlier_release(open_ledger):
    ledger = open_ledger()
    ledger.remember_many([{"text": f"Note {n} on tideTable"} for n in range(130)])
    ledger.remember("The last tideTable")
    database, space = ledger._backend.database, ledger._space.number
    with database.writing() as connection:
        first = documents.c.space == space, documents.c.position == 1
        postings.remove(
            connection, space, [(1, connection.execute(documents.select().where(*first)).one().terms)]
        )
        connection.execute(documents.update().where(*first).values(terms=" outdated"))
        postings.add(connection, space, [1])
    assert len(ledger.recall("outdated")) == 1 and not ledger.verify().ok

    with database.writing() as connection:
        search.reindex(connection)

    assert (ledger.recall("outdated"), len(ledger.recall("tide", limit=200))) == ([], 131)
    assert ledger.verify().ok
