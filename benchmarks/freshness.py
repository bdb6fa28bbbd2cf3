"""Does recall serve only what holds now? Generates facts, changes them, and asks about each.

    python benchmarks/freshness.py [--embedder none] [--ledger kafka://... --database postgresql://...]

Fails if any outdated value is served, or the current one is in the top three for under 98% of questions.
"""

import argparse
import itertools
import random
import secrets
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import mnemolog

TARGET = 0.98
GIVEN_NAMES = ("Ada", "Bruno", "Chiara", "Dmitri", "Esi", "Farid", "Greta", "Hana", "Ivo", "Jun")
FAMILY_NAMES = (
    "Okafor",
    "Lindqvist",
    "Moreau",
    "Tanaka",
    "Novak",
    "Haddad",
    "Quispe",
    "Byrne",
    "Rao",
    "Sato",
)
# How a fact is first stated, how a correction states it, and how it is asked about.
TOPICS = (
    ("{who} works at desk {value}", "{who} has moved to desk {value}", "Which desk does {who} sit at?"),
    ("{who} has phone extension {value}", "Phone {who} on {value}", "What is {who}'s phone extension?"),
    ("{who} parks in bay {value}", "Parking for {who} is now bay {value}", "Where does {who} park?"),
    ("{who} has a travel budget of {value}", "{who}'s budget is {value}", "What is {who}'s travel budget?"),
    ("{who} leads project {value}", "Project {value} went to {who}", "Which project is led by {who}?"),
    ("{who} uses laptop {value}", "{who} was issued laptop {value}", "What laptop is {who} using?"),
)
CHATTER = ("{who} asked about desks and parking", "{who} joined the project review", "{who} is on leave")
FATES = ("kept", "corrected", "rewritten by key", "scheduled", "retracted", "expired", "lapsed", "erased")


@dataclass
class Fact:
    who: str
    topic: tuple[str, str, str]
    fate: str
    current: str | None = None
    outdated: list[str] = field(default_factory=list)


def live_through(
    ledger: mnemolog.Ledger, fact: Fact, values: "itertools.count[int]", chance: random.Random
) -> None:
    """Write the fact with a note derived from it, then give it its fate. Every value is unique."""

    def statement(form: int) -> str:
        fact.current = f"X{next(values)}"
        return fact.topic[form].format(who=fact.who, value=fact.current)

    def outdate() -> None:
        fact.outdated.append(str(fact.current))
        fact.current = None

    now, day = datetime.now(UTC), timedelta(days=1)
    key = f"fact-{next(values)}" if fact.fate == "rewritten by key" else None
    until = now - day if fact.fate == "lapsed" else None
    memory = ledger.remember(statement(0), subjects=[fact.who], key=key, valid_until=until)
    ledger.remember(f"Noted: {memory.text}", kind="summary", derived_from=[memory.id])
    match fact.fate:
        case "corrected" | "rewritten by key":
            for _ in range(chance.randint(1, 4)):
                outdate()
                if key:
                    ledger.remember(statement(1), subjects=[fact.who], key=key)
                else:
                    memory = ledger.correct(memory.id, statement(1))
        case "scheduled":
            holding = fact.current
            ledger.correct(memory.id, statement(1), valid_from=now + 30 * day)
            outdate()
            fact.current = holding
        case "retracted":
            ledger.retract(memory.id)
        case "expired":
            ledger.expire(memory.id)
        case "erased":
            ledger.erase(ids=[memory.id])
    if fact.fate in ("retracted", "expired", "lapsed", "erased"):
        outdate()


def run(ledger: mnemolog.Ledger, people: int, seed: int) -> bool:
    chance, values = random.Random(seed), itertools.count(1000)
    names = chance.sample([f"{given} {family}" for given in GIVEN_NAMES for family in FAMILY_NAMES], people)
    facts = [Fact(who, topic, chance.choice(FATES)) for who in names for topic in TOPICS]
    chance.shuffle(facts)
    ledger.remember_many(
        [{"text": text.format(who=who), "subjects": [who]} for who in names for text in CHATTER]
    )
    for fact in facts:
        live_through(ledger, fact, values, chance)
    ledger.index()

    outdated = {value for fact in facts for value in fact.outdated}
    counts: Counter[str] = Counter()
    for fact in facts:
        served = [str(hit.text).split() for hit in ledger.recall(fact.topic[2].format(who=fact.who))]
        counts["outdated"] += sum(not outdated.isdisjoint(words) for words in served)
        if fact.current:
            counts["answerable"] += 1
            counts["top three"] += any(fact.current in words for words in served[:3])
    share = counts["top three"] / counts["answerable"]
    print(f"search: {ledger.status().search.mode}")
    print(f"{len(facts)} questions; {len(outdated)} values no longer hold, or do not yet")
    print(f"outdated values served: {counts['outdated']}")
    print(f"current value in the top three: {counts['top three']} of {counts['answerable']} ({share:.1%})")
    return not counts["outdated"] and share >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=100, choices=range(2, 101), metavar="2-100")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--embedder", help="a model, an endpoint, or none")
    parser.add_argument("--ledger", help="a cluster to use in place of a temporary folder; a space is added")
    parser.add_argument("--database")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        mnemolog.open(
            options.ledger or folder,
            database=options.database,
            space=f"freshness-{secrets.token_hex(4)}",
            embedder=options.embedder,
        ) as ledger,
    ):
        passed = run(ledger, options.people, options.seed)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
