"""History that is written under a key after its current value."""

import pytest

from tests.contract.support import ids, position, texts


def rent(ledger, day, **when):
    return texts(ledger.memories(key="rent", valid_at=day, **when))


def fill(writer, text, start, end):
    return writer.remember(text, key="rent", valid_from=start, valid_until=end)


@pytest.mark.parametrize("start", ["2024-01-01", None])
def test_it_is_a_version_of_the_key_and_leaves_the_current_value(ledger, start):
    current = ledger.remember("900", key="rent", valid_from=start)
    past = fill(ledger, "700", "2018-01-01", "2021-01-01")
    assert (rent(ledger, "2019-06-01"), texts(ledger.memories())) == (["700"], ["900"])
    assert ids(ledger.history(current.id)) == [current.id, past.id]
    assert fill(ledger, "700", "2018-01-01", "2021-01-01").id == past.id
    assert ledger.erase(ids=[current.id]).memories == [current.id, past.id]


def test_it_replaces_an_earlier_version_for_its_own_period_only(ledger):
    ledger.remember("700", key="rent", valid_from="2015-01-01")
    ledger.remember("900", key="rent", valid_from="2024-01-01")
    before = position(ledger)
    fill(ledger, "350", "2020-01-01", "2021-01-01")
    assert [rent(ledger, f"{year}-06-01") for year in (2019, 2020, 2021)] == [["700"], ["350"], ["700"]]
    assert rent(ledger, "2020-06-01", as_of=before) == ["700"]
    assert rent(ledger, "2020-06-01", as_of=position(ledger)) == ["350"]


def test_history_can_arrive_newest_first(ledger):
    for year in (2022, 2021, 2020):
        fill(ledger, f"rent of {year}", f"{year}-01-01", f"{year + 1}-01-01")
    assert [rent(ledger, f"{year}-06-01") for year in (2020, 2022)] == [["rent of 2020"], ["rent of 2022"]]


@pytest.mark.parametrize("end", ["2018-01-01", None])
def test_an_agent_waits_before_rewriting_a_period_that_a_person_spoke_for(ledger, actor, end):
    bot = actor("bot")
    fill(ledger, "700", "2015-01-01", "2020-01-01")
    bot.remember("900", key="rent", valid_from="2020-01-01")
    asked = fill(bot, "1", "2017-01-01", end)
    assert (asked.status, rent(ledger, "2017-06-01")) == ("pending", ["700"])
    ledger.approve(asked.id)
    assert rent(ledger, "2017-06-01") == ["1"]


def test_an_agent_fills_a_gap_at_once(ledger, actor):
    ledger.remember("900", key="rent", valid_from="2024-01-01")
    assert fill(actor("bot"), "700", "2018-01-01", "2021-01-01").status == "expired"


@pytest.mark.parametrize("start, end", [("1970-01-01", "1968-01-01"), ("1975-01-01", "1970-01-01")])
def test_the_first_of_january_1970_is_a_date(ledger, start, end):
    ledger.remember("20", key="rent", valid_from=start)
    fill(ledger, "10", "1960-01-01", end)
    assert (texts(ledger.memories()), rent(ledger, "1965-01-01")) == (["20"], ["10"])
