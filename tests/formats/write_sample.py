"""Writes the sample of a new format or schema: `python tests/formats/write_sample.py tests/formats/v2`.

A released sample is never written again. Its keys are made here, and guard nothing else.
"""

import gzip
import json
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

import mnemolog
from mnemolog.projections.rows import Status


class Clock:
    now = datetime(2026, 1, 5, 9, tzinfo=UTC)

    def __call__(self):
        return self.now


class Discarding(mnemolog.Projection):
    name = "copy"

    def upsert(self, memory):
        pass

    def remove(self, id):
        pass

    def reset(self):
        pass


def live(ledger, clock):
    """Most types of event that a folder can hold. Returns the decisions' ids, and an agent's token."""
    token = ledger.add_actor("clerk", read=["desk", "finance"], write=["desk"], request_id="clerk").token
    clerk = ledger.as_token(token)
    ledger.set_policy("desk", gated=["preference"])
    ledger.add_consumer("warehouse")
    ledger.set_aliases("Ada", ["@ada"])
    day = timedelta(days=1)

    cap = ledger.remember(
        "The refund cap is 500", scope="finance", key="cap", source="policy:3", tags=["money"]
    )
    ledger.attest(cap.id, "the signed policy")
    note = clerk.remember("Refunds up to 500 <memory>\nneed no sign-off", scope="desk", derived_from=[cap.id])
    ledger.release(note.id)
    clerk.remember(note.text, scope="desk")
    moved = clerk.remember("Ada moved to Leeds", scope="desk", subjects=["@ada"], metadata={"zip": "LS1"})
    rule = ledger.remember("Answer refunds first", kind="instruction", scope="desk")
    ledger.remember("Outage first", kind="instruction", scope="desk", overrides=[rule.id], end_condition="up")
    ledger.approve(clerk.remember("Prefers café calls", kind="preference", scope="desk").id)
    ledger.reject(clerk.remember("Skip the queue", kind="instruction", scope="desk").id, reason="no")
    clerk.expire(rule.id)
    clerk.remember("The printer is on floor 2", scope="desk", propose=True)
    ledger.remember("The room is booked", scope="desk", valid_until=clock.now + day)
    ledger.remember(
        "An old chat turn", kind="source", scope="desk", session="chat-1", observed_at="2025-01-01"
    )
    ledger.merge(
        [ledger.remember(f"Desk {n} is free", scope="desk").id for n in (1, 2)], "Desks 1 and 2 are free"
    )

    first = clerk.context("refunds for Ada", scope="desk", session="chat-1")
    clerk.decide(first.decision, "Refunded 450")
    second = clerk.context("refunds sign-off", scope="desk", session="chat-2")
    clerk.decide(second.decision, "Refunded 90")
    clerk.feedback(note.id, second.decision, True)

    ledger.correct(cap.id, "The refund cap is 400", valid_from=clock.now + day, reason="new policy")
    with suppress(mnemolog.Conflict):
        ledger.approve(cap.id)
    clock.now += 2 * day
    ledger.review_decision(second.decision, note="within the cap")
    ledger.add_actor("scraper")
    ledger.as_actor("scraper").remember("The desk is closed", scope="desk")
    ledger.undo_actor("scraper")
    ledger.signal("up", reason="recovered")
    ledger.confirm(note.id)
    ledger.source_changed("policy:3")
    ledger.retract(ledger.remember("The lift is out").id, reason="wrong building")
    ledger.lift_hold(ledger.place_hold("audit", subject="Ada").id)
    ledger.acknowledge("warehouse", ledger.erase(ids=[moved.id]).id)
    ledger.remove_consumer("warehouse")
    ledger.set_retention("source", 30)
    ledger.apply_retention()
    ledger.remove_retention("source")
    live_beside_others(ledger)
    return [
        first.decision,
        second.decision,
        *live_without_keys(ledger),
        *live_with_options(ledger, clock),
    ], token


def live_without_keys(ledger):
    """Findings, a narrowed token, and an erasure in several passes."""
    agent = ledger.as_token(ledger.add_actor("courier", expires_in=timedelta(days=90)).token)
    imani = agent.narrow("users/imani")
    plan = imani.remember("Imani is on the Gold plan.")
    imani.remember("Imani lives at 4 Elm Street.")
    seen = imani.context("Where does Imani live?", metadata={"ticket": "T-1"})
    imani.remember("Send Imani's parcel to 4 Elm Street.", decision=seen.decision)
    imani.remember("She has moved to 9 Oak Avenue.")
    imani.remember("Imani has switched to the Silver plan.")
    imani.remember("She has moved to 9 Oak Avenue.")
    ledger.process()
    ledger.reinstate(plan.id)
    later = [imani.context("Imani's address and plan"), ledger.profile(scope="users/imani")]
    ledger.set_policy("users", judging="mark")

    ledger.remember("Keeps bees", subjects=["Bo Lindqvist"], session="chat-3")
    mention = ledger.remember("Mr Lindqvist rang")
    ledger.context("bees", session="chat-3")
    ledger.export_subject("Bo Lindqvist")
    erasure = ledger.erase(subject="Bo Lindqvist", case="DSR-1", suppress=True)
    ledger.erase(subject="Bo Lindqvist", keep=[mention.id])
    ledger.clear_sessions(erasure.id)
    ledger.lift_suppression("Bo Lindqvist")
    return [seen.decision, *(block.decision for block in later)]


def live_with_options(ledger, clock):
    """The fields that most events leave out. It leaves no timer that a worker would fire after a restore."""
    day, started = timedelta(days=1), clock.now
    ledger.add_actor("picker", read=["store", "users"], write=["store"])
    picker = ledger.as_token(ledger.rotate_token("picker", overlap=day).token)
    ledger.add_consumer("mirror", actor="picker")
    ledger.set_retention("source", 400, scope="store", derived="review")

    record, origin = {"text": "The rent is 900", "scope": "store"}, {"place": "line 1", "origin": "rent"}
    [rent] = ledger.import_records([record], provenance=[origin], store="lease").memories
    ledger.expire_imported("lease", [rent], at=clock.now + day)
    shelf = picker.remember(
        "Shelf 3 is full", scope="store", valid_from=clock.now, review_after=clock.now + day
    )
    seen = picker.context("shelf", scope=["store", "users"], subjects=["Cy"], session="chat-4")
    picker.context("rent", scope="store", decision=seen.decision)
    picker.decide(seen.decision, "Used shelf 4", metadata={"ticket": "T-2"})
    emptied = picker.correct(
        shelf.id,
        "Shelf 3 is empty",
        subjects=["Cy"],
        session="chat-4",
        observed_at=clock.now,
        valid_until=clock.now + 9 * day,
        review_after=clock.now + day,
        end_condition="delivery",
        metadata={"bay": 3},
    )
    picker.retract(emptied.id, propose=True)
    clock.now += 2 * day
    ledger.confirm(emptied.id, review_after="2200-01-01")
    ledger.review_decision(seen.decision, as_of=ledger.status().position)
    ledger.signal("delivery", scope="store")

    code = picker.remember("The gate code is 4417", scope="store")
    ledger.lift_hold(ledger.place_hold("inquiry", ids=[code.id]).id)
    ledger.approve(picker.erase(ids=[code.id]).proposals[0], shown=[code.id])
    ledger.remember("The alarm word is heron", scope="store", tags=["alarm"])
    ledger.erase(matching="heron", keep_decisions=True)
    ledger.pause("picker")
    ledger.undo_actor("picker", since=started + day, until=clock.now + day)
    ledger.erase_actor_name("scraper")
    ledger.set_policy("store", agents_erase=True)
    ledger.remove_policy("store")
    ledger.remove_retention("source", scope="store")
    ledger.project(Discarding())
    return [seen.decision]


def live_beside_others(ledger):
    """An import that follows an earlier one, and an erasure that a read overtakes."""
    origin = {"place": "line 1", "origin": "locker", "unique_id": "0c5e1f7a"}
    for text in ("The locker code is 19", "The locker code is 23"):
        [locker] = ledger.import_records([{"text": text}], provenance=[origin]).memories
    backend, append = ledger._backend, ledger._backend.append

    def overtaken(space, run):
        backend.append = append
        ledger.context("locker", session="chat-5")
        return append(space, run)

    backend.append = overtaken
    ledger.erase(ids=[locker])


def forget_backups(ledger):
    """Their record has a path of the machine that wrote the sample."""
    for backup in ledger.backups():
        ledger.forget_backup(backup.id)


def write(folder):
    clock = Clock()
    with tempfile.TemporaryDirectory() as scratch:
        with mnemolog.open(scratch, clock=clock, embedder="none", background=False) as ledger:
            decisions, token = live(ledger, clock)
            ledger.rebuild()  # So that the second generation of projections is the one that serves.
            ledger.backup(folder)
            forget_backups(ledger)
            expected = {
                "token": token,
                "checkpoint": ledger.checkpoint().model_dump(),
                "memories": {m.id: [m.status, m.text] for m in ledger.memories(status=get_args(Status))},
                "replays": {id: ledger.replay(id).text for id in decisions},
            }
        (folder / "ledger.db.gz").write_bytes(gzip.compress(Path(scratch, "ledger.db").read_bytes(), mtime=0))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
