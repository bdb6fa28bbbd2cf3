"""When the topic or the database loses what the other has, the cluster recovers, or stops and says why."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from click.testing import CliRunner

import mnemolog
from deploy.services.postgres import Postgres
from mnemolog.events import baseline_pieces
from mnemolog.events.types import FORMAT_VERSION
from mnemolog.interfaces.cli import main
from mnemolog.ledger.backup import files as backup_files
from mnemolog.processors.worker import follower, pairing
from mnemolog.processors.worker.timing import Timing
from mnemolog.processors.worker.vitals import Vitals
from mnemolog.storage import records
from mnemolog.storage.postgres import open_postgres
from tests import services
from tests.cluster.support import (
    checkpoints,
    eventually,
    impatient,
    open_ledger,
    open_log,
    recover,
    refusal_to_start,
    texts,
    working,
)
from tests.contract.support import everything


@pytest.fixture
def used(new_cluster):
    """A cluster with two memories, and no worker now."""
    cluster = new_cluster()
    with working(cluster), open_ledger(cluster) as ledger:
        ledger.remember("Kept")
        ledger.remember("Secret", subjects=["Ada"])
    return cluster


def delete_topic(cluster):
    cluster.servers.admin(lambda admin: admin.delete_topics([cluster.topic]))
    with open_log(cluster) as log:
        eventually(lambda: not log.count_partitions())


def recreate_topic(cluster, values):
    delete_topic(cluster)
    with open_log(cluster) as log:
        log.ensure_topic(partitions=1)
        for value in values:
            log.send(0, value)


def truncate_topic(cluster):
    first = {TopicPartition(cluster.topic, 0): RecordsToDelete(before_offset=1)}
    cluster.servers.admin(lambda admin: admin.delete_records(first))


def rewrite_last_record(cluster):
    with open_log(cluster) as log:
        first = log.records_at({0: 0})[0]
    recreate_topic(cluster, [first, b"junk"])


def run(cluster, *arguments):
    return CliRunner().invoke(main, [*arguments, "--ledger", cluster.url, "--database", cluster.database])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (delete_topic, "is gone"),
        (lambda cluster: recreate_topic(cluster, [b"junk"]), "it ends at 1"),
        (rewrite_last_record, "offset 1 of partition 0 is not the record that was folded"),
        (truncate_topic, "was truncated to offset 1"),
    ],
    ids=["deleted", "shorter", "refilled to the same length", "truncated"],
)
def test_a_topic_that_lost_events_stops_workers_and_writers_until_the_loss_is_accepted(used, damage, cause):
    damage(used)
    message = refusal_to_start(used)
    assert cause in message
    assert "mnemolog recover --accept-loss" in message
    with open_ledger(used) as ledger:
        assert texts(ledger) == ["Kept", "Secret"]
        assert ledger.status().stop == message
        with pytest.raises(mnemolog.Unavailable, match=cause):
            ledger.remember("Not sent")
        with pytest.raises(mnemolog.Corrupt, match=cause):
            recover(used)
        assert checkpoints(used) == {0: 2}

        assert recover(used, accept_loss=True).cut_partitions == [0]
        with working(used):
            ledger.erase(subject="Ada")
        assert (texts(ledger), ledger.status().stop) == (["Kept"], None)
        checked = ledger.verify()
        assert (checked.problems, checked.baseline, checked.position) == ([], 2, 4)


def test_after_a_loss_a_baseline_lets_a_space_be_verified_rebuilt_backed_up_and_erased(new_cluster, tmp_path):
    cluster = new_cluster()
    with open_ledger(cluster) as ledger:
        with working(cluster):
            agent = ledger.add_actor("triage", role="agent")
            report = ledger.remember("Tests passed", key="tests", request_id="once")
            advice = ledger.remember("Ship on Friday", derived_from=[report.id])
            secret = ledger.remember("The code is xylophone", subjects=["Ada"])
            seen = ledger.context("tests")
            # Enough for a baseline of several pieces.
            ledger.remember_many({"text": letter + os.urandom(120_000).hex()} for letter in "abcdef")
            lost = ledger.rebuild().position
            ledger.backup(tmp_path / "whole")
        delete_topic(cluster)
        with ledger._backend.database.writing() as connection:
            connection.exec_driver_sql("ALTER TABLE outcomes ADD CONSTRAINT halt CHECK (false) NOT VALID")
        with pytest.raises(mnemolog.Corrupt, match="halt"):  # Its pieces have been sent by then.
            recover(cluster, accept_loss=True)
        with ledger._backend.database.writing() as connection:
            connection.exec_driver_sql("ALTER TABLE outcomes DROP CONSTRAINT halt")
        assert recover(cluster).baselines == ["default"]
        with pytest.raises(mnemolog.Conflict, match="has events that this ledger has lost"):
            ledger.backup(tmp_path / "whole")
        ledger.backup(tmp_path / "early")
        assert b"xylophone" not in b"".join(baseline_pieces.lines_in(pieces_in(tmp_path / "early")))

        with working(cluster):
            assert ledger.remember("Tests passed", key="tests", request_id="once") == report
            ledger.correct(report.id, "Tests failed")
            ledger.erase(subject="Ada")
        before = everything(ledger)
        assert ledger.rebuild().head == ledger.backup(tmp_path / "late").head
        assert (everything(ledger), ledger.verify().problems) == (before, [])

    with mnemolog.open(tmp_path / "copy", embedder="none") as copy, open_ledger(cluster, "back") as back:
        copy.restore(tmp_path / "late")
        copy.rebuild()
        copy.backup(tmp_path / "again")
        back.restore(tmp_path / "again")
        for each in (copy, back):
            assert (everything(each), each.verify().problems, each.verify().baseline) == (before, [], lost)
            assert each.replay(seen.decision).changed == [report.id]
            assert each.recall("friday", status="needs_review")[0].id == advice.id
        copy.accept_tokens(["triage"])
        assert copy.as_token(agent.token).status().actor == "triage"
        with copy._backend.database.writing() as connection:
            connection.exec_driver_sql(
                "DELETE FROM log WHERE position = (SELECT max(position) FROM log WHERE position < 0)"
            )
        assert "baseline that the log begins with was altered" in copy.verify().problems[0]

    # The baseline still has the sealed text, and newer keys no longer open it.
    shutil.copy(tmp_path / "late" / "keys.jsonl", tmp_path / "early")
    with mnemolog.open(tmp_path / "older", embedder="none") as older:
        older.restore(tmp_path / "early")
        assert (older.get(secret.id).status, older.verify().problems) == ("erased", [])


def pieces_in(backup):
    pieces = [
        backup_files.decode(e["piece"]) for e in backup_files.read(backup / "log.jsonl") if "piece" in e
    ]
    assert len(pieces) > 1
    return pieces


def test_a_running_worker_notices_a_topic_that_was_recreated_under_it(used):
    with working(used, timing=Timing(watch=0.5)) as worker:
        recreate_topic(used, [b"junk"] * 3)
        assert "mnemolog recover --accept-loss" in worker.last_words()


def test_a_worker_with_no_partitions_left_stops_if_the_topic_is_gone(used):
    with open_log(used) as log, closing(open_postgres(used.database, timeout=10)) as database:
        idle = follower.Follower(database, log, Vitals(), on_folded=print, timing=Timing())
        assert idle.check_in().folded == {}
        delete_topic(used)
        with pytest.raises(mnemolog.Corrupt, match="is gone"):
            idle.check_in()


def test_a_topic_that_is_made_and_used_while_a_worker_starts_is_not_taken_for_lost(new_cluster, monkeypatch):
    cluster = new_cluster()
    with open_ledger(cluster) as ledger, open_log(cluster) as log:
        marks = log.marks

        def overtaken_marks():
            found = marks()
            with working(cluster):
                ledger.remember("Folded by a quicker worker")
            return found

        monkeypatch.setattr(log, "marks", overtaken_marks)
        assert pairing.check(ledger._backend.database, log).folded == {0: 1}


def test_a_worker_with_another_database_never_joins_the_group(used, new_cluster, caplog):
    caplog.set_level("INFO", "mnemolog.worker")
    other = new_cluster()
    assert "belongs to another database" in refusal_to_start(used, mnemolog.Invalid, database=other.database)

    # As after a week with no worker, the topic has no marks.
    with open_log(used) as log:
        recreate_topic(used, [value for _, value in log.read(0, 0, 2)])
    assert "belongs to another database" in refusal_to_start(used, mnemolog.Invalid, database=other.database)
    assert "assigned" not in caplog.text
    assert checkpoints(other) == {}
    with working(used), open_ledger(used) as ledger:
        assert ledger.verify().ok


def test_writes_sent_before_the_first_worker_started_are_its_own(new_cluster):
    cluster = new_cluster()
    with open_log(cluster) as log:
        log.ensure_topic(partitions=1)
    with impatient(open_ledger(cluster)) as ledger:
        with pytest.raises(mnemolog.OutcomeUnknown):
            ledger.remember("Early")
        with working(cluster):
            eventually(lambda: texts(ledger) == ["Early"])


def test_an_event_of_a_newer_format_stops_the_worker_and_is_not_skipped(used):
    with open_ledger(used) as ledger, open_log(used) as log:
        newer = {"version": FORMAT_VERSION + 1, "type": "deadlines_passed", "id": "e_" + "0" * 16, "at": 0}
        log.send(0, records.pack(ledger._space, [json.dumps(newer).encode() + b"\n"]))
        stopped = run(used, "worker", "--log-format", "json")
        assert stopped.exit_code == 1
        last = json.loads(stopped.stderr.splitlines()[-1])
        assert (last["code"], "must be upgraded" in last["message"]) == ("corrupt", True)
        assert checkpoints(used) == {0: 2}
        assert texts(ledger) == ["Kept", "Secret"]
        with pytest.raises(mnemolog.Unavailable, match="must be upgraded"):
            ledger.remember("Not sent")


def go_on_after_the_backup(cluster):
    with working(cluster), open_ledger(cluster) as ledger, open_ledger(cluster, "newer") as newer:
        ledger.erase(subject="Ada")
        newer.remember("In a space that the backup lacks")
        return ledger.remember("After the backup")


def assert_serves_nothing(ledger, tmp_path):
    for read in (texts, lambda it: it.recall("secret"), lambda it: it.backup(tmp_path / "backup")):
        with pytest.raises(mnemolog.Unavailable, match="restarted or restored"):
            read(ledger)


def test_a_database_restored_from_a_dump_serves_nothing_until_it_is_recovered(used, require, tmp_path):
    require([] if shutil.which("pg_dump") else ["pg_dump (apt-get install postgresql-client)"])

    def client_tool(name, *arguments):
        subprocess.run([name, *arguments, f"--dbname={used.database}"], check=True, capture_output=True)

    client_tool("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}")
    later = go_on_after_the_backup(used)
    with open_ledger(used) as ledger:
        assert texts(ledger) == ["After the backup", "Kept"]
        client_tool("pg_restore", "--clean", "--single-transaction", tmp_path / "dump")
        assert_serves_nothing(ledger, tmp_path)
        embedder = SimpleNamespace(name="outside", embed=Mock())
        with (
            mnemolog.open(used.url, database=used.database, embedder=embedder) as searching,
            pytest.raises(mnemolog.Unavailable),
        ):
            searching.recall("secret")
        embedder.embed.assert_not_called()
        assert "was restored to an earlier time" in refusal_to_start(used)
        assert "pass --accept-loss" in run(used, "recover").stderr
        assert_serves_nothing(ledger, tmp_path)

        recovered = json.loads(run(used, "recover", "--accept-loss", "--json").stdout)
        assert (recovered["set_aside"], recovered["cut_partitions"]) == (1, [])
        assert (texts(ledger), ledger.get(later.id).status) == (["Kept"], "erased")
        assert ledger.verify().ok
        with working(used):
            assert ledger.remember("Afterwards").status == "active"


def test_a_restarted_server_goes_on_but_one_with_older_files_stops_its_worker(servers, require, tmp_path):
    require(services.missing_locally())
    postgres = Postgres(tmp_path / "postgres")
    with ExitStack() as stack:
        stack.callback(postgres.delete_data)
        stack.callback(postgres.stop)
        postgres.start()
        cluster = stack.enter_context(
            closing(services.Cluster(replace(servers, database=postgres.url), tmp_path))
        )
        ledger = stack.enter_context(open_ledger(cluster))
        # It leaves no marks, as in the last seconds before a failover: the missing keys must show the loss.
        worker = stack.enter_context(working(cluster, timing=Timing(first_watch=600)))
        ledger.remember("Secret", subjects=["Ada"])

        postgres.stop()
        snapshot = postgres.data.with_name("snapshot")
        subprocess.run(["cp", "-a", postgres.data, snapshot], check=True)
        postgres.start()
        ledger.erase(subject="Ada")
        ledger.remember("After the snapshot")

        postgres.stop()
        shutil.rmtree(postgres.data)
        snapshot.rename(postgres.data)
        postgres.start()
        assert_serves_nothing(ledger, tmp_path)
        with open_log(cluster) as log:  # Any record sends it back to its checkpoint.
            log.send(0, b"junk")
        assert "has no keys for events" in worker.last_words()
        assert_serves_nothing(ledger, tmp_path)
        recover(cluster, accept_loss=True)
        assert texts(ledger) == []
        assert ledger.verify().ok
