"""Views of your own."""

import random
import threading

import pytest

import mnemolog
from tests.contract.support import error_of, eventually, ids, position


class Killed(BaseException):
    pass


class Copy(mnemolog.Projection):
    """Like a database, it loses what it has not flushed when it is killed."""

    def __init__(self, name="copy", version=1):
        self.name, self.version = name, version
        self.rows, self.open, self.resets, self.fuse = {}, {}, 0, -1

    def _step(self):
        self.fuse -= 1
        if self.fuse == 0:
            self.open = dict(self.rows)
            raise Killed

    def upsert(self, memory):
        self._step()
        self.open[memory.id] = memory

    def remove(self, id):
        self._step()
        self.open.pop(id, None)

    def reset(self):
        self._step()
        self.open, self.resets = {}, self.resets + 1

    def flush(self):
        self._step()
        self.rows = dict(self.open)
        self._step()


def holding(ledger):
    return {memory.id: memory for memory in ledger.memories()}


def test_a_view_resumes_from_its_position_and_a_new_version_rebuilds_it(ledger):
    fact = ledger.remember("Notice is 30 days")
    ledger.remember("Write in May", derived_from=[fact.id])
    ledger.retract(ledger.remember("Never true").id)
    view = Copy()
    built = ledger.project(view)
    assert (built.rebuilt, built.upserted, built.removed, view.rows) == (True, 2, 0, holding(ledger))

    ledger.correct(fact.id, "Notice is 60 days")
    assert [(each.name, each.lag) for each in ledger.status().projections] == [("copy", 3)]
    caught_up = ledger.project(view)
    assert (caught_up.rebuilt, caught_up.upserted, caught_up.removed) == (False, 1, 2)
    assert (view.rows, ledger.status().projections[0].lag) == (holding(ledger), 0)

    before = position(ledger)
    assert ledger.project(view).upserted == 0
    assert position(ledger) == before
    view.version = "2"
    assert ledger.project(view).rebuilt
    assert (view.resets, view.rows) == (2, holding(ledger))
    assert ledger.verify().ok


def test_an_erasure_waits_for_the_view(ledger):
    memory, view = ledger.remember("Ilse has an allergy"), Copy()
    ledger.project(view)
    erasure = ledger.erase(ids=[memory.id])
    assert erasure.waiting_for == ["copy"]
    view.fuse = 2
    with pytest.raises(Killed):
        ledger.project(view)
    assert ledger.erasure(erasure.id).waiting_for == ["copy"]
    ledger.project(view)
    assert (view.rows, ledger.erasure(erasure.id).waiting_for) == ({}, [])


def test_a_view_has_what_its_actor_may_read_as_that_changes(ledger, actor):
    hidden = ledger.remember("Omar owes money", scope="omar")
    ledger.remember("Ilse sails", scope="ilse")
    guarded = ledger.remember("Do not lend Omar the boat", scope="ilse", derived_from=[hidden.id])
    reader, view = actor("dashboard", read=["ilse"], write=[]), Copy()
    refusal = error_of(reader.project, view)
    assert (refusal.code, "add-consumer" in str(refusal)) == ("forbidden", True)
    ledger.add_consumer("copy", actor="dashboard")
    reader.project(view)
    assert view.rows == holding(reader)
    assert error_of(ledger.project, Copy()).code == "conflict"

    ledger.release(guarded.id)
    ledger.remember("Omar has paid", scope="omar")
    assert reader.project(view).upserted == 1
    assert guarded.id in view.rows
    ledger.grant("dashboard", read=["omar"])
    assert reader.project(view).rebuilt
    assert view.rows == holding(reader)


def test_a_view_follows_deadlines(ledger, clock):
    ledger.remember("The lift is out", valid_until="2100-01-02")
    later = ledger.remember("The lift is new", valid_from="2100-01-02")
    view = Copy()
    ledger.project(view)
    clock.advance(days=2)
    ledger.project(view)
    assert list(view.rows) == [later.id]


def test_a_view_can_keep_following(ledger):
    view, stop = Copy(), threading.Event()
    follower = threading.Thread(target=lambda: ledger.project(view, follow=True, until=stop.is_set))
    follower.start()
    try:
        eventually(lambda: view.resets)
        memory = ledger.remember("Tea is at four")
        eventually(lambda: memory.id in view.rows)
        erasure = ledger.erase(ids=[memory.id])
        eventually(lambda: not ledger.erasure(erasure.id).waiting_for)
        assert view.rows == {}
    finally:
        stop.set()
        follower.join()


def test_a_view_that_is_killed_at_random_ends_equal_to_one_that_never_was(ledger):
    chance, steady, killed, kills = random.Random(18), Copy("steady"), Copy("killed"), 0
    for step in range(24):
        current = ids(ledger.memories())
        cited = chance.sample(current, min(len(current), chance.randrange(2)))
        ledger.remember(f"Fact {step}", derived_from=cited)
        if current:
            id = chance.choice(current)
            chance.choice(
                [
                    lambda id, step: ledger.correct(id, f"Correction {step}"),
                    lambda id, _: ledger.retract(id),
                    lambda id, _: ledger.erase(ids=[id]),
                    lambda id, _: ledger.attest(id, "the handbook"),
                ]
            )(id, step)
        killed.version = chance.choice([1, 1, 2])
        killed.fuse = chance.randrange(1, 8)
        try:
            ledger.project(killed)
            assert killed.rows == holding(ledger)
        except Killed:
            kills += 1
        if step % 8 == 0:
            ledger.project(steady)
    killed.fuse = -1
    ledger.project(killed)
    ledger.project(steady)
    assert 5 < kills < 24
    assert killed.rows == steady.rows == holding(ledger) != {}


def test_a_view_loses_an_actors_erased_name(ledger, actor):
    dana, view = actor("Dana Reyes", role="user"), Copy()
    dana.remember("Tea is at four")
    dana.attest(ledger.remember("Lunch is at one").id, "the rota")
    dana.approve(actor("bot").remember("Supper is at eight", propose=True).id)
    ledger.remember("Breakfast is at seven")
    ledger.project(view)

    erasure = ledger.erase_actor_name("Dana Reyes")
    assert ledger.project(view).upserted == 3
    assert (ledger.erasure(erasure.id).waiting_for, "Dana" in repr(view.rows)) == ([], False)
    assert view.rows == holding(ledger)


def test_a_view_loses_a_quote_of_what_retention_erased(ledger):
    said = ledger.remember("I have asthma", kind="source", observed_at="2020-01-01")
    kept, view = ledger.remember("Avoids dust", derived_from=[said.id], quote="have asthma"), Copy()
    ledger.project(view)

    ledger.set_retention("source", 7)
    erasure = ledger.apply_retention().erasure
    ledger.project(view)
    assert (ledger.erasure(erasure.id).waiting_for, view.rows[kept.id].quote) == ([], None)


def test_a_name_goes_with_its_erasures_page_though_its_memory_ends_in_a_later_one(ledger, actor, monkeypatch):
    memory, view = actor("Dana Reyes").remember("Tea is at four"), Copy()
    saved = ledger.project(view).position
    erasure = ledger.erase_actor_name("Dana Reyes")
    ledger.retract(memory.id)

    monkeypatch.setattr("mnemolog.ledger.feed.positions._EVENTS_PER_PAGE", erasure.position - saved)
    page = ledger.projection_changes("copy", "1", after=saved)
    assert (page.has_erasure, page.ended) == (True, [memory.id])


def test_a_run_that_another_overtakes_does_not_put_erased_text_back(ledger):
    view, other = Copy(), Copy()
    ledger.project(view)
    memory = ledger.remember("Ilse has an allergy")

    def upsert_late(memory):
        erasure = ledger.erase(ids=[memory.id])
        ledger.project(other)
        assert ledger.erasure(erasure.id).waiting_for == []
        Copy.upsert(view, memory)

    view.upsert = upsert_late
    ledger.project(view)
    assert (ledger.get(memory.id).status, view.rows) == ("erased", {})
