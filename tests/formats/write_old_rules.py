"""Writes `old-rules/` with the release that has format 1: what its rules accepted, and later ones do not."""

import gzip
import json
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import mnemolog

NOW = datetime(2026, 1, 5, 9, tzinfo=UTC)


def live(ledger):
    """Returns the ids that the tests need, by name."""
    bot, clerk, reader = (
        ledger.as_actor(ledger.add_actor(name, **grants).name)
        for name, grants in (("bot", {}), ("clerk", {}), ("reader", {"write": []}))
    )
    named = {"fact": ledger.remember("The boiler is under warranty")}
    first = ledger.remember("Week 1", key="account", derived_from=[named["fact"].id])
    named["summary"] = ledger.remember("Week 2", key="account", derived_from=[first.id])

    wrong = ledger.remember("The lift is out")
    plan = ledger.remember("Use the stairs", key="plan", derived_from=[wrong.id])
    ledger.remember("Use the east stairs", key="plan", derived_from=[plan.id])
    ledger.retract(wrong.id)
    ledger.remember("900", key="rent", valid_from="2024-01-01")
    bot.remember("700", key="rent", valid_from="2018-01-01", valid_until="2021-01-01")
    clerk.remember("Paid", scope="books")
    ledger.reject(bot.erase(scope="books").id)
    reader.add_consumer("copy")
    ledger.remove_consumer("copy")

    named["upper"] = ledger.remember("Prefers mornings", subjects=["NOOR HADDAD"])
    named["title"] = ledger.remember("Has a dog", subjects=["Noor Haddad"], request_id="dog")
    named["alias"] = ledger.remember("Writes at night", subjects=["@Kestrel"])
    ledger.set_aliases("Noor  Haddad", ["@KESTREL"])
    named["held"] = ledger.remember(
        "An old chat", kind="source", subjects=["Tomas Berg"], observed_at="2020-01-01"
    )
    named["hold"] = ledger.place_hold("dispute", subject="TOMAS BERG")
    ledger.set_retention("source", 30)
    named["until"] = ledger.remember("Use the side door", end_condition="Works Finished")
    ledger.correct(bot.remember("The gate code is 4411").id, "The gate code is 9020")
    named["old"] = bot.remember("Imani lives at 4 Elm Street.", scope="imani")
    bot.remember("Imani has moved to 9 Oak Avenue.", scope="imani")
    named["turn"] = ledger.remember("I keep bees on the roof", kind="source", observed_at="2020-01-01")
    named["quoting"] = ledger.remember("A beekeeper", derived_from=[named["turn"].id], quote="on the roof")
    both = [named["turn"].id, ledger.remember("Cats keep bees away").id]
    named["quoting_both"] = ledger.remember("Has hives", derived_from=both, quote="keep bees")
    return {name: each.id for name, each in named.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        with mnemolog.open(scratch, clock=lambda: NOW, embedder="none") as ledger:
            expected = live(ledger) | {"head": ledger.verify().head}
        (folder / "ledger.db.gz").write_bytes(gzip.compress(Path(scratch, "ledger.db").read_bytes(), mtime=0))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
