"""No sequence of calls may stop the fold: on a cluster, that would stop every writer of a partition."""

import os
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest

import mnemolog
from mnemolog.projections.rows import Status

SEEDS = range(int(os.environ.get("MNEMOLOG_TEST_SEEDS", "1")))
STEPS = 300
SCOPES = [None, "a", "a/b", "c"]
KINDS = ["report", "report", "inference", "summary", "instruction", "source"]


class Crowd:
    """People and agents who make any call, on anything, at any time."""

    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.now = datetime(2100, 1, 1, tzinfo=UTC)
        self.owner = mnemolog.open(folder, clock=lambda: self.now, embedder="none")
        grants = [{"role": "user"}, {"role": "user", "read": ["a"]}, {}, {}, {"read": ["a"], "write": ["a"]}]
        added = [self.owner.add_actor(f"actor{number}", **each) for number, each in enumerate(grants)]
        self.callers = [self.owner, *(self.owner.as_token(actor.token) for actor in added)]
        self.memories = [self.owner.remember("first").id]
        self.decisions = {}

    def pick(self, *choices):
        return self.random.choice(choices)

    def memory(self):
        return self.random.choice(self.memories[-self.pick(3, 12, 1000) :])

    def some(self):
        return [self.memory() for _ in range(self.pick(1, 2, 3))]

    def decision(self):
        return self.pick(*self.decisions or ["d_0123456789abcdef"])

    def time(self):
        return self.now + timedelta(hours=self.pick(-30, -2, 0, 1, 2, 5, 30))

    def period(self):
        return self.maybe(0.5, since=self.time, until=self.time)

    def text(self):
        return self.pick("pump {}", "The pump has moved to bay {}", "The pump is now in bay {}").format(
            self.random.randrange(4)
        )

    def maybe(self, chance, **makers):
        return {name: make() for name, make in makers.items() if self.random.random() < chance}

    def fields(self):
        return (
            self.maybe(0.4, derived_from=self.some, kind=lambda: self.pick(*KINDS))
            | self.maybe(0.2, valid_from=self.time, source=self.label, subjects=self.label)
            | self.maybe(0.1, valid_until=self.time, review_after=self.time, observed_at=self.time)
            | self.maybe(0.1, overrides=self.some, end_condition=self.label, decision=self.decision)
            | self.maybe(0.1, session=self.label, request_id=self.label)
        )

    def label(self):
        return self.pick("x", "y", "z")

    def record(self):
        return (
            {"text": self.text(), "scope": self.pick(*SCOPES)}
            | self.maybe(0.4, key=self.label)
            | self.fields()
        )

    def waiting(self):
        return self.pick(self.memory(), *(item.id for item in self.owner.pending().items))

    def step(self):
        who, owner = self.pick(*self.callers), self.owner
        scope = self.pick(*SCOPES)
        selector = self.pick({"ids": [self.memory()]}, {"subject": self.label()}, {"source": self.label()})
        calls = [
            (14, lambda: who.remember(**self.record())),
            (3, lambda: who.remember_many([self.record() for _ in range(3)])),
            (9, lambda: who.correct(self.memory(), self.text(), **self.fields())),
            (3, lambda: who.merge(self.some(), self.text())),
            (4, lambda: self.pick(who.retract, who.expire, who.release)(self.memory())),
            (4, lambda: who.confirm(self.memory(), **self.maybe(0.3, review_after=self.time))),
            (8, lambda: self.pick(owner.approve, owner.approve, who.approve, who.reject)(self.waiting())),
            (1, lambda: owner.approve(self.waiting(), text=self.text())),
            (4, lambda: who.process()),
            (2, lambda: who.reinstate(self.memory())),
            (1, lambda: who.attest(self.memory(), "a log")),
            (2, lambda: self.pick(who.signal, who.source_changed)(self.label())),
            (3, lambda: who.context("pump", scope=scope, session=self.label())),
            (1, lambda: who.decide(self.decision(), "done")),
            (1, lambda: who.feedback(self.memory(), self.decision(), self.pick(True, False))),
            (2, lambda: who.erase(**selector, include_possible=self.pick(True, False))),
            (1, lambda: who.review_decision(self.decision(), note="seen")),
            (
                2,
                lambda: self.pick(owner, who).undo_actor(f"actor{self.random.randrange(5)}", **self.period()),
            ),
            (1, lambda: self.pick(who.diagnose, who.replay_now, who.lineage, who.report)(self.decision())),
            (1, lambda: (who.why(self.memory()), who.diff(self.time()), who.check())),
            (1, lambda: owner.set_aliases(self.label(), [self.label()])),
            (
                1,
                lambda: owner.set_policy(
                    scope, gated=[self.pick(*KINDS)], agents_erase=True, judging=self.pick("on", "on", "mark")
                ),
            ),
            (
                1,
                lambda: (
                    (owner.holds() and owner.lift_hold(owner.holds()[0].id))
                    or owner.place_hold("r", **selector)
                ),
            ),
            (
                1,
                lambda: owner.set_retention(
                    "source", 0.1, scope=scope, derived=self.pick("keep", "review", "erase")
                ),
            ),
            (
                3,
                lambda: (
                    who.review_queue(),
                    who.pending(),
                    who.impact(self.memory()),
                    who.history(self.memory()),
                ),
            ),
        ]
        self.now += timedelta(minutes=self.pick(0, 0, 0, 1, 60))
        weights, actions = zip(*calls, strict=True)
        refusals = (
            mnemolog.Conflict,
            mnemolog.Erased,
            mnemolog.Forbidden,
            mnemolog.Invalid,
            mnemolog.NotFound,
        )
        with suppress(*refusals):
            result = self.random.choices(actions, weights)[0]()
            if isinstance(result, mnemolog.Context):
                self.decisions[result.decision] = result.text
        self.memories = (
            [memory.id for memory in self.everything()] if self.pick(True, False) else self.memories
        )

    def everything(self):
        return list(self.owner.memories(status=get_args(Status)))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_of_calls_folds_verifies_replays_and_rebuilds(tmp_path, seed):
    crowd = Crowd(tmp_path, seed)
    with crowd.owner as ledger:
        for _ in range(STEPS):
            crowd.step()

        memories = crowd.everything()
        assert len({memory.status for memory in memories}) >= 5
        keyed = [(m.scope, m.key) for m in memories if m.key and m.status == "active"]
        assert len(keyed) == len(set(keyed))
        for decision, text in crowd.decisions.items():
            assert (replayed := ledger.replay(decision).text) == text or "[erased]" in replayed
        assert ledger.verify().problems == []
        ledger.rebuild()
        assert crowd.everything() == memories
