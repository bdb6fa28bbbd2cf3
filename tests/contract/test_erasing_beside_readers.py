"""An erasure lists every session that was served what it took, however busy the readers are."""

from functools import partial
from itertools import count

import pytest

from tests.contract.support import code_of, position, statuses

pytestmark = pytest.mark.direct


@pytest.fixture
def before_each_write(backend, monkeypatch):
    """Runs a step, with a number, before each append but the step's own."""

    def arrange(step):
        append, numbers = backend.append, count()

        def overtaken(space, run):
            monkeypatch.setattr(backend, "append", append)
            step(next(numbers))
            monkeypatch.setattr(backend, "append", overtaken)
            return append(space, run)

        monkeypatch.setattr(backend, "append", overtaken)
        return monkeypatch.undo

    return arrange


@pytest.mark.parametrize("how", ["ids", "subject", "matching", "approval", "keeping decisions"])
def test_a_reader_that_always_gets_in_first_is_listed(ledger, actor, before_each_write, how):
    hers, bot, served = ledger.remember("Lives in Porto", subjects=["Ada"]), actor("bot"), {}

    def read(number):
        if (block := bot.context("Porto", session=f"chat {number}")).memories:
            served[f"chat {number}"] = block.decision

    read(-1)
    request = bot.erase(ids=[hers.id]).proposals[0] if how == "approval" else None
    calm = before_each_write(read)
    erasure = {
        "ids": lambda: ledger.erase(ids=[hers.id]),
        "subject": lambda: ledger.erase(subject="Ada"),
        "matching": lambda: ledger.erase(matching="lives in"),
        "approval": lambda: ledger.approve(request),
        "keeping decisions": lambda: ledger.erase(ids=[hers.id], keep_decisions=True),
    }[how]()
    calm()
    assert len(served) == 2
    assert (erasure.complete, ledger.erasure(erasure.id).sessions) == (True, sorted(served))
    assert {ledger.decision(id).erased for id in served.values()} == {how != "keeping decisions"}
    assert (statuses(ledger, hers), ledger.verify().ok) == (["erased"], True)


def test_a_late_turn_and_a_reader_of_that_are_listed_too(ledger, before_each_write):
    ledger.remember("Lives in Porto", subjects=["Ada"])
    turn = {"kind": "source", "subjects": ["Ada"], "session": "spoke"}
    steps = [
        lambda: ledger.remember("I keep bees", **turn),
        lambda: ledger.context("bees", session="heard"),
        lambda: None,
    ]
    calm = before_each_write(lambda number: steps[min(number, 2)]())
    erasure = ledger.erase(subject="Ada")
    calm()
    assert (len(erasure.memories), len(erasure.decisions)) == (2, 1)
    assert (erasure.complete, erasure.sessions, ledger.verify().ok) == (True, ["heard", "spoke"], True)


def test_a_late_decision_goes_though_the_eraser_cannot_see_it(ledger, actor, before_each_write):
    hers, clerk = (
        ledger.remember("Lives in Porto", scope="hr"),
        actor("clerk", role="user", read=["hr"], write=["hr"]),
    )
    late = []
    calm = before_each_write(lambda _: late.append(ledger.context("Porto", session="boss").decision))
    id = clerk.erase(ids=[hers.id]).id
    calm()
    assert ledger.decision(late[0]).erased
    assert (ledger.erasure(id).complete, ledger.erasure(id).sessions) == (True, ["boss"])


@pytest.mark.parametrize("is_approval", [False, True])
def test_an_erasure_that_dies_before_it_lists_a_late_reader_is_not_complete(
    ledger, actor, before_each_write, is_approval
):
    hers, late = ledger.remember("Lives in Porto"), []
    request = actor("bot").erase(ids=[hers.id]).proposals[0] if is_approval else None

    def read_then_die(number):
        if number:
            raise KeyboardInterrupt
        late.append(ledger.context("Porto", session="late").decision)

    calm = before_each_write(read_then_die)
    with pytest.raises(KeyboardInterrupt):
        ledger.approve(request) if is_approval else ledger.erase(ids=[hers.id])
    calm()
    [erasure] = ledger.erasures()
    assert (statuses(ledger, hers), erasure.complete, erasure.undecided) == (["erased"], False, late)
    assert ledger.erase(ids=[hers.id], take=late).sessions == ["late"]
    assert (ledger.erasure(erasure.id).complete, ledger.verify().ok) == (True, True)


def test_an_erasure_that_nothing_overtakes_is_one_event(ledger):
    hers = ledger.remember("Lives in Porto", subjects=["Ada"], kind="source", session="spoke")
    ledger.context("Porto", session="heard")
    before = position(ledger)
    assert ledger.erase(subject="Ada").sessions == ["heard", "spoke"]
    assert (position(ledger), statuses(ledger, hers)) == (before + 1, ["erased"])


def in_turn(*steps):
    """For `before_each_write`: one step a write, and then none."""
    return lambda number: steps[number]() if number < len(steps) else None


def test_each_session_that_joins_a_decision_is_listed(ledger, before_each_write):
    hers = ledger.remember("Lives in Porto")
    decision = ledger.context("Porto", session="a").decision
    joining = [partial(ledger.context, "Porto", session=name, decision=decision) for name in "bc"]
    calm = before_each_write(in_turn(*joining))
    erasure = ledger.erase(ids=[hers.id])
    calm()
    assert (erasure.complete, erasure.sessions, ledger.verify().ok) == (True, ["a", "b", "c"], True)


@pytest.mark.parametrize("is_one_session", [True, False])
def test_a_decision_that_is_read_without_end_does_not_keep_the_eraser(
    ledger, before_each_write, is_one_session
):
    hers = ledger.remember("Lives in Porto")
    decision = ledger.context("Porto", session="a").decision
    calm = before_each_write(
        lambda number: ledger.context(
            "Porto", session="b" if is_one_session else str(number), decision=decision
        )
    )
    erasure = ledger.erase(ids=[hers.id])
    calm()
    assert (erasure.complete, erasure.undecided) == ((True, []) if is_one_session else (False, [decision]))


def test_an_agent_that_is_given_leave_just_in_time_lists_the_sessions(ledger, actor, before_each_write):
    bot = actor("bot")
    note = bot.remember("Lives in Porto")
    bot.context("Porto", session="heard")
    calm = before_each_write(in_turn(lambda: ledger.set_policy(agents_erase=True)))
    id = bot.erase(ids=[note.id]).id
    calm()
    assert (ledger.erasure(id).complete, ledger.erasure(id).sessions) == (True, ["heard"])


def test_an_approver_lists_the_session_of_a_decision_that_it_could_not_erase_alone(ledger, actor):
    bot, clerk = actor("bot"), actor("clerk", role="user", read=[""], write=["hr"])
    decision = ledger.context("Porto", session="heard").decision
    id = clerk.approve(bot.erase(ids=[decision]).proposals[0]).id
    assert (ledger.decision(decision).erased, ledger.erasure(id).sessions) == (True, ["heard"])


def test_an_agent_asks_before_it_takes_what_a_person_made_of_a_deferred_turn(
    ledger, actor, before_each_write
):
    ledger.set_policy(agents_erase=True)
    bot, made = actor("bot"), []
    turn = bot.remember("I keep bees", kind="source", session="spoke")
    calm = before_each_write(
        in_turn(
            lambda: bot.context("bees", session="heard", ids=[turn.id]),
            lambda: made.append(ledger.remember("Order a hive", derived_from=[turn.id])),
        )
    )
    erasure = bot.erase(ids=[turn.id])
    calm()
    assert (erasure.complete, len(erasure.proposals)) == (False, 1)
    assert statuses(ledger, *made) != ["erased"]
    erasure = ledger.approve(erasure.proposals[0])
    assert (erasure.complete, erasure.sessions) == (True, ["heard", "spoke"])
    assert (statuses(ledger, turn, *made), ledger.verify().ok) == (["erased", "erased"], True)


def die():
    raise KeyboardInterrupt


def test_a_deferred_decision_that_a_person_keeps_stays(ledger, before_each_write):
    hers, late = ledger.remember("Lives in Porto"), []
    calm = before_each_write(
        in_turn(
            lambda: late.append(ledger.context("Porto", session="late").decision),
            lambda: ledger.erase(ids=[hers.id], keep=late),
        )
    )
    erasure = ledger.erase(ids=[hers.id])
    calm()
    assert (erasure.complete, erasure.kept, ledger.decision(late[0]).erased) == (True, late, False)


def test_a_turn_that_was_kept_and_is_now_taken_is_waited_for(ledger, before_each_write):
    ledger.remember("Lives in Porto", subjects=["Ada"])
    turn = ledger.remember("Ada keeps bees", kind="source", session="spoke")
    other = ledger.remember("Ada rang")
    id = ledger.erase(subject="Ada", keep=[turn.id]).id
    calm = before_each_write(in_turn(lambda: ledger.context("bees", session="late", ids=[turn.id]), die))
    with pytest.raises(KeyboardInterrupt):
        ledger.erase(subject="Ada", take=[turn.id, other.id])
    calm()
    assert turn.id in ledger.erasure(id).undecided


@pytest.mark.parametrize("has_sessions", [False, True])
def test_a_note_that_lands_just_before_an_approval_is_undecided(
    ledger, actor, before_each_write, has_sessions
):
    hers, bot, notes = ledger.remember("Lives in Porto"), actor("bot"), []
    early, late = ("early", "late") if has_sessions else (None, None)
    bot.context("Porto", session=early)
    request = bot.erase(ids=[hers.id]).proposals[0]

    def read_and_note():
        notes.append(bot.remember("Is by the Douro", decision=bot.context("Porto", session=late).decision).id)

    calm = before_each_write(in_turn(read_and_note))
    erasure = ledger.approve(request)
    calm()
    assert (erasure.complete, erasure.undecided) == (False, notes)


def test_a_hold_on_what_was_deferred_leaves_the_erasure_open(ledger, before_each_write):
    hers, late = ledger.remember("Lives in Porto"), []
    calm = before_each_write(
        in_turn(
            lambda: late.append(ledger.context("Porto", session="late").decision),
            lambda: ledger.place_hold("Dispute", everything=True),
        )
    )
    erasure = ledger.erase(ids=[hers.id])
    calm()
    assert (erasure.memories, erasure.complete, erasure.undecided) == ([hers.id], False, late)
    assert not ledger.decision(late[0]).erased


@pytest.mark.parametrize("how", ["ids", "subject", "approval"])
def test_a_retry_takes_what_the_first_try_deferred(ledger, actor, before_each_write, how):
    hers = ledger.remember("Lives in Porto", subjects=["Ada"])
    call = partial(ledger.erase, **{"ids": [hers.id]} if how == "ids" else {"subject": "Ada"})
    if how == "approval":
        call = partial(ledger.approve, actor("bot").erase(ids=[hers.id]).proposals[0])
    calm = before_each_write(in_turn(lambda: ledger.context("Porto", session="with Ada"), die))
    with pytest.raises(KeyboardInterrupt):
        call(request_id="once")
    calm()
    erasure = call(request_id="once")
    assert (len(erasure.decisions), erasure.sessions, erasure.undecided) == (1, ["with Ada"], [])
    assert erasure.complete == (how != "subject")  # A session has the subject's name.
    assert (ledger.clear_sessions(erasure.id).complete, ledger.verify().ok) == (True, True)
    assert call(request_id="once").sessions == []


@pytest.mark.parametrize("is_approval", [False, True])
def test_what_was_shown_is_never_deferred_and_so_cannot_grow(ledger, actor, before_each_write, is_approval):
    turn = ledger.remember("I keep bees", kind="source", session="spoke")
    read = partial(ledger.context, "bees", ids=[turn.id])
    decision = read(session="a").decision
    call = partial(ledger.erase, ids=[turn.id])
    if is_approval:
        call = partial(ledger.approve, actor("bot").erase(ids=[turn.id]).proposals[0])
    calm = before_each_write(
        in_turn(
            lambda: read(session="b", decision=decision),
            lambda: ledger.remember("Order a hive", derived_from=[turn.id]),
        )
    )
    assert code_of(call, shown=[turn.id, decision]) == "conflict"
    calm()
    assert len(list(ledger.memories())) == 2
