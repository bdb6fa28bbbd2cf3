"""Data that a caller may not read never changes an answer to that caller.

Two ledgers get the same calls in the scope `desk`. One also gets calls that its reader cannot see.
"""

import os
import random
import re
from contextlib import suppress
from datetime import UTC, datetime

import orjson
import pytest

import mnemolog
from tests.contract.support import EVERY_STATUS

SEEDS = range(int(os.environ.get("MNEMOLOG_TEST_SEEDS", "2")))
STEPS = 40
NOW = datetime(2100, 1, 1, tzinfo=UTC)
WORDS = ["pump", "valve", "filter", "gasket", "Noor", "Tomas"]
SUBJECTS = ["Noor", "Tomas", "@kestrel"]
# Positions count every event of the space, so they do show how busy it is.
POSITIONS = {"position", "as_of", "next", "unjudged"}


class World:
    def __init__(self, folder):
        self.owner = mnemolog.open(folder, clock=lambda: NOW, embedder="none")
        self.clerk = self.owner.as_token(self.owner.add_actor("clerk").token)
        self.reader = self.owner.as_token(self.owner.add_actor("reader", read=["desk"], write=["desk"]).token)
        self.secret = self.clerk.remember("The vault is shut", scope="vault").id
        self.seen = []
        self._names = {}

    def said(self, call):
        """Its answer, with each id replaced by the order in which it first came up."""
        try:
            answer = call()
        except mnemolog.MnemologError as error:
            answer = [error.code, str(error)]
        text = orjson.dumps(answer, default=lambda result: _without_positions(result.model_dump())).decode()
        return re.sub(
            r"\b[a-z]_[0-9a-f]{16}\b", lambda id: f"#{self._names.setdefault(id[0], len(self._names))}", text
        )


def _without_positions(value):
    if isinstance(value, dict):
        return {name: _without_positions(each) for name, each in value.items() if name not in POSITIONS}
    return [_without_positions(each) for each in value] if isinstance(value, list) else value


def note(rng):
    text = rng.choice(["{} {} checked", "The {} has moved to bay {}", "The {} is in bay {}"])
    return text.format(rng.choice(WORDS), rng.randrange(4))


def in_the_open(world, rng):
    writer, reader = rng.choice([world.owner, world.clerk, world.reader]), world.reader
    known, subject, word = rng.choice(world.seen or [None]), rng.choice(SUBJECTS), rng.choice(WORDS)
    text, cited = note(rng), [known] if known and rng.random() < 0.3 else None
    with suppress(mnemolog.MnemologError):
        if known and rng.random() < 0.15:
            writer.retract(known)
        else:
            world.seen.append(writer.remember(text, scope="desk", subjects=[subject], derived_from=cited).id)
    world.owner.process()
    return [
        lambda: reader.recall(word, explain=True),
        lambda: reader.recall(text, subject=subject, limit=2),
        lambda: reader.context(word, scope="desk", limit=4),
        lambda: list(reader.memories(status=EVERY_STATUS)),
        lambda: list(reader.memories(subject=subject)),
        lambda: reader.impact(known).memories,
        lambda: reader.erase(subject=subject, dry_run=True).model_copy(update={"decisions": [], "why": {}}),
        lambda: (reader.pending(), reader.review_queue(), reader.status().memories),
    ]


def out_of_sight(world, rng):
    owner, subject = world.owner, rng.choice(SUBJECTS)
    fields = {"subjects": [subject], "derived_from": rng.sample(world.seen, min(1, len(world.seen)))}
    restricted = {"scope": "desk", "subjects": [subject], "derived_from": [world.secret]}
    calls = [
        lambda: world.clerk.remember(note(rng), scope=rng.choice(["vault", f"clinic/{subject}"]), **fields),
        lambda: world.clerk.remember(note(rng) + " today", **restricted),
        lambda: world.clerk.remember(note(rng), scope="vault", kind="instruction"),
        lambda: owner.set_aliases(subject, [rng.choice(SUBJECTS)]),
        lambda: owner.set_policy(f"clinic/{subject}", gated=["report"]),
    ]
    with suppress(mnemolog.Conflict):
        rng.choices(calls, [4, 4, 1, 1, 1])[0]()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_reader_gets_the_same_answers_with_and_without_it(tmp_path, seed):
    plain, crowded, hidden = World(tmp_path / "plain"), World(tmp_path / "crowded"), random.Random(seed)
    with plain.owner, crowded.owner:
        for step in range(STEPS):
            out_of_sight(crowded, hidden)
            without, beside = (
                [world.said(call) for call in in_the_open(world, random.Random(f"{seed} {step}"))]
                for world in (plain, crowded)
            )
            assert beside == without
        assert len(list(crowded.owner.memories())) > len(list(plain.owner.memories())) > 5
