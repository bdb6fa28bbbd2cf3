"""Random histories, played on a real ledger and on the model, must agree after every step.

To hunt for bugs, set MNEMOLOG_MODEL_SEED and a larger MNEMOLOG_MODEL_EXAMPLES.
"""

import os
import uuid
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import mnemolog
from tests.contract.support import EVERY_STATUS, code_of, everything, ids
from tests.model.model import Model, Refused, Version

START = datetime(2100, 1, 1, tzinfo=UTC)
SCOPE = "shared"

# Counted back from the newest memory, so that any pick is valid in any history.
picks = st.integers(0, 7)
citations = st.lists(picks, max_size=2)
named_keys = st.sampled_from(["rate", "owner"])
keys = st.none() | named_keys
subjects = st.sampled_from(["Ada", "Bo"])
soon = st.sampled_from([None, None, None, 1, 2, 5])
starts = st.sampled_from([None, None, None, -2, 0, 1, 2, 5])
by_person = st.booleans()


def time_of(minute):
    return None if minute is None else START + timedelta(minutes=minute)


def summary(memories):
    return [(memory.id, memory.status, memory.text) for memory in memories]


class LedgerAndModel(RuleBasedStateMachine):
    new_model = Model

    def __init__(self, store):
        super().__init__()
        self.model = self.new_model()
        self.owner = mnemolog.open(
            **store, space=uuid.uuid4().hex, embedder="none", clock=lambda: time_of(self.model.now)
        )
        self.agent = self.owner.as_token(self.owner.add_actor("scribe").token)
        self.narrow = self.owner.as_token(self.owner.add_actor("narrow", read=[SCOPE], write=[SCOPE]).token)
        self.secret = self.owner.remember("A secret", scope="vault").id
        self.requests = {}  # An agent's open requests: (version, how it would end) to proposal id.
        self.decisions = {}  # Those that no erasure has reached: id to what was read.
        self.affected = set()
        self.past = []

    def teardown(self):
        with self.owner:
            self.a_rebuild_equals_the_live_state()

    def pick(self, back):
        return self.model.versions[-1 - back % len(self.model.versions)]

    def after(self, minutes):
        return None if minutes is None else self.model.now + minutes

    def ledger_of(self, by_person):
        return self.owner if by_person else self.agent

    def new_version(self, by_person, line, **fields):
        text = f"fact {len(self.model.versions)}."
        return Version(text, by_person, line or text, **fields)

    def agree(self, expect, call):
        """Make a call on both. Returns the ledger's result, or None if both refuse it alike."""
        try:
            expect()
        except Refused as refusal:
            assert code_of(call) == refusal.args[0]
            return None
        return call()

    @initialize()
    def begin_with_a_chain(self):
        for cited in ([], [0], [0], [0], [0, 2]):
            self.remember(False, None, None, cited, False, None, None, None)

    @rule(
        by_person=by_person,
        key=keys,
        subject=st.none() | subjects,
        cited=citations,
        is_instruction=st.sampled_from([False, False, False, True]),
        start=starts,
        lasts=soon,
        review=soon,
    )
    def remember(self, by_person, key, subject, cited, is_instruction, start, lasts, review):
        start = start if by_person else None
        new = self.new_version(by_person, key, subject=subject, is_instruction=is_instruction)
        new.starts, new.review = self.after(start), self.after(review)
        new.ends = self.after(lasts and lasts + max(start or 0, 0))
        sources = [self.pick(back) for back in cited]
        call = partial(
            self.ledger_of(by_person).remember,
            new.text,
            kind="instruction" if is_instruction else "report",
            scope=SCOPE,
            key=key,
            subjects=subject and [subject],
            derived_from=ids(sources),
            valid_from=time_of(new.starts),
            valid_until=time_of(new.ends),
            review_after=time_of(new.review),
        )
        if memory := self.agree(partial(self.model.remember, new, sources), call):
            new.id = memory.id

    @rule(by_person=by_person, key=named_keys, cited=citations, cites_the_secret=st.booleans())
    def write_on_top_of_the_current_version(self, by_person, key, cited, cites_the_secret):
        new = self.new_version(by_person, key, is_restricted=cites_the_secret)
        sources = [*filter(None, [self.model.holder(key)]), *map(self.pick, cited)]
        named = ids(sources) + [self.secret] * cites_the_secret
        call = partial(self.ledger_of(by_person).remember, new.text, scope=SCOPE, key=key, derived_from=named)
        if memory := self.agree(partial(self.model.remember, new, sources), call):
            new.id = memory.id

    @rule(key=named_keys)
    def write_with_narrow_grants(self, key):
        new = self.new_version(False, key, by_narrow_agent=True)
        self.model.remember(new, [])
        new.id = self.narrow.remember(new.text, scope=SCOPE, key=key).id

    @rule(by_person=by_person, key=named_keys)
    def back_fill(self, by_person, key):
        # Whether a person's undated version overlaps it is left to the contract tests.
        if self.model.holder(key) and (by_person or getattr(self.model.history_of(key), "by_person", False)):
            new = self.new_version(by_person, key, ends=-50)
            self.model.back_fill(new)
            period = {"valid_from": time_of(-60), "valid_until": time_of(-50)}
            new.id = self.ledger_of(by_person).remember(new.text, scope=SCOPE, key=key, **period).id
            if new.state == "rejected":
                self.owner.reject(new.id)
            then = self.owner.memories(scope=SCOPE, key=key, valid_at=time_of(-55))
            assert ids(then) == [self.model.history_of(key).id]

    @rule(back=picks, is_rewritten=st.booleans())
    def override_a_rule_that_may_change(self, back, is_rewritten):
        rule_ = self.pick(back)
        if rule_.state != "live":
            return
        asked = self.new_version(False, None, is_instruction=True)
        self.model.remember(asked, [])
        asked.id = self.agent.remember(asked.text, scope=SCOPE, kind="instruction", overrides=[rule_.id]).id
        if is_rewritten:
            self.correct(True, back % (len(self.model.versions) - 1) + 1, [], None)
        assert code_of(self.owner.approve, asked.id) == ("conflict" if is_rewritten else None)
        self.model.end(asked, "retracted")
        self.owner.retract(asked.id)

    @rule(by_person=by_person, back=picks, cited=st.none() | citations, start=starts)
    def correct(self, by_person, back, cited, start):
        old = self.pick(back)
        if old.state == "pending":
            return
        if old.state == "scheduled":
            by_person = True
        new = self.new_version(by_person, old.line, starts=self.after(start if by_person else None))
        sources = cited and [self.pick(back) for back in cited]
        fields = {"derived_from": sources and ids(sources), "valid_from": time_of(new.starts)}
        call = partial(self.ledger_of(by_person).correct, old.id, new.text, **fields)
        if memory := self.agree(partial(self.model.correct, old, new, sources), call):
            new.id = memory.id

    @rule(back=picks)
    def echo(self, back):
        version = self.pick(back)
        if self.model.status(version) == "active":
            assert self.agent.remember(version.text, scope=SCOPE).id == version.id

    @rule(by_person=by_person, back=picks, verb=st.sampled_from(["retract", "expire"]))
    def end(self, by_person, back, verb):
        version, state = self.pick(back), {"retract": "retracted", "expire": "expired"}[verb]
        waits = version.by_person and not by_person

        def expect():
            if (version.state, verb) != ("pending", "retract") or (version.by_narrow_agent and not by_person):
                self.model.require_open(version)
            if not waits:
                self.model.end(version, state)

        memory = self.agree(expect, partial(getattr(self.ledger_of(by_person), verb), version.id))
        if memory and waits:
            self.requests.setdefault((version, state), memory.proposals[-1])

    @rule(back=picks)
    def confirm(self, back):
        flagged = [v for v in self.model.versions if self.model.status(v).startswith("needs_")]
        version = flagged[back] if back < len(flagged) else self.pick(back)
        self.agree(partial(self.model.confirm, version), partial(self.owner.confirm, version.id))

    @rule(back=picks, approves=st.booleans())
    def answer_a_pending_memory(self, back, approves):
        if pending := [version for version in self.model.versions if version.state == "pending"]:
            version = pending[back % len(pending)]
            if approves:
                self.agree(partial(self.model.approve, version), partial(self.owner.approve, version.id))
            else:
                self.model.end(version, "rejected")
                self.owner.reject(version.id)

    @rule(approves=st.booleans())
    def answer_a_request(self, approves):
        if self.requests:
            (version, state), id = self.requests.popitem()
            if not approves:
                self.owner.reject(id)
            elif version.has_ended:
                assert code_of(self.owner.approve, id) == "conflict"
            else:
                self.model.end(version, state)
                self.owner.approve(id)

    @rule(minutes=st.integers(1, 3))
    def wait(self, minutes):
        self.model.wait(minutes)

    @rule()
    def context(self):
        seen, active = self.agent.context("fact", scope=SCOPE), ids(self.model.active())
        assert set(ids(seen.memories)) <= set(active)
        assert bool(seen.memories) == bool(active)
        self.decisions[seen.decision] = seen
        self.past.append((self.owner.status().position, self.expected()))

    @rule(selector=picks | subjects)
    def erase(self, selector):
        if isinstance(selector, str):
            taken = self.model.erase(lambda version: version.subject == selector)
            erasure = self.owner.erase(subject=selector)
        elif (named := self.pick(selector)).state != "erased":
            taken = self.model.erase(lambda version: version.line == named.line)
            erasure = self.owner.erase(ids=[named.id])
        else:
            return
        assert (erasure.memories, erasure.complete) == (ids(taken), True)
        for id, seen in list(self.decisions.items()):
            saw = any(version.id in seen.text or version.text in seen.text for version in taken)
            assert (id in erasure.decisions) == saw
            if saw:
                del self.decisions[id]
                assert not any(version.text in self.owner.replay(id).text for version in taken)

    @rule(back=picks)
    def impact(self, back):
        root = self.pick(back)
        reached = set(ids(self.model.closure([root])))
        impact = self.owner.impact(root.id)
        assert set(impact.memories) == reached - {root.id}
        served = {id for id, seen in self.decisions.items() if reached & set(ids(seen.memories))}
        assert set(impact.decisions) & set(self.decisions) == served

    @rule()
    def a_rebuild_equals_the_live_state(self):
        live = self.all_that_can_be_read()
        assert live[0].ok, live[0].problems
        self.owner.rebuild()
        assert self.all_that_can_be_read() == live

    def all_that_can_be_read(self):
        replays = [self.owner.replay(id) for id in self.decisions]
        for replay in replays:
            seen = self.decisions[replay.decision]
            assert (replay.text, summary(replay.memories)) == (seen.text, summary(seen.memories))
            assert replay.affected == (replay.decision in self.affected)

        erased = {version.id for version in self.model.versions if version.state == "erased"}
        for position, then in self.past:
            expected = [(row[0], "erased", None) if row[0] in erased else row for row in then]
            assert summary(self.owner.memories(scope=SCOPE, as_of=position, status=EVERY_STATUS)) == expected
        return self.owner.verify(), everything(self.owner), self.owner.recall("fact", limit=100), replays

    def expected(self):
        return [
            (version.id, self.model.status(version), None if version.state == "erased" else version.text)
            for version in self.model.versions
        ]

    @invariant()
    def both_hold_the_same(self):
        active = ids(self.model.active())
        assert summary(self.owner.memories(scope=SCOPE, status=EVERY_STATUS)) == self.expected()
        assert ids(everything(self.narrow)) == ids(v for v in self.model.versions if not v.is_restricted)
        assert ids(self.owner.memories(scope=SCOPE, valid_at=time_of(self.model.now))) == active
        self.affected |= {id for id, seen in self.decisions.items() if set(ids(seen.memories)) - set(active)}


class ShallowModel(Model):
    def end(self, version, state):
        version.state = state
        for other in self.versions:
            other.stale_sources |= other.rests_on & {version}


class AgainstAShallowModel(LedgerAndModel):
    new_model = ShallowModel

    @rule()
    def a_rebuild_equals_the_live_state(self):
        """It does not depend on the model, and is most of a history's cost."""


def play(store, examples, machine=LedgerAndModel, **options):
    run_state_machine_as_test(
        seed(int(os.environ.get("MNEMOLOG_MODEL_SEED", 0)))(lambda: machine(store)),
        settings=settings(
            max_examples=int(os.environ.get("MNEMOLOG_MODEL_EXAMPLES", examples)),
            stateful_step_count=30,
            deadline=None,
            database=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            **options,
        ),
    )


def test_an_embedded_ledger_agrees_with_the_model(tmp_path):
    play({"target": tmp_path}, examples=10)


def test_a_cluster_agrees_with_the_model(cluster):
    play({"target": cluster.url, "database": cluster.database}, examples=2)


def test_the_histories_tell_a_cascade_that_stops_one_level_down_from_a_full_one(tmp_path):
    with pytest.raises(AssertionError, match="needs_review"):
        play({"target": tmp_path}, examples=100, machine=AgainstAShallowModel, phases=[Phase.generate])
