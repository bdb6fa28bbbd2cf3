import os
from contextlib import closing

import pytest
from aiokafka.admin import NewTopic

from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.processors.worker.timing import Timing
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from tests.cluster.support import eventually, open_ledger, open_log, set_topic, texts, working


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("retention.ms", "604800000"),
        ("retention.bytes", "1000000000"),
        ("cleanup.policy", "compact"),
        ("cleanup.policy", "delete,compact"),
        ("max.message.bytes", "1000000"),
        ("unclean.leader.election.enable", "true"),
    ],
)
def test_a_setting_that_drops_events_is_named_with_its_cure(new_cluster, name, value):
    cluster = new_cluster()
    topic = NewTopic(cluster.topic, 1, 1, topic_configs={"retention.ms": "-1", name: value})
    cluster.servers.admin(lambda admin: admin.create_topics([topic]))
    with (
        closing(KafkaClient(KafkaAddress.parse(cluster.url), 30)) as client,
        pytest.raises(Invalid, match=f"{name}={value} .* --add-config {name}=[^,]+$"),
    ):
        client.ensure_topic(partitions=1)


def test_more_copies_than_brokers_is_refused(new_cluster):
    with (
        closing(KafkaClient(KafkaAddress.parse(new_cluster().url), 30)) as client,
        pytest.raises(Invalid, match="replication factor"),
    ):
        client.ensure_topic(partitions=1, replication=9)


def test_every_codec_that_a_broker_may_apply_is_read(new_cluster):
    cluster, codecs = new_cluster(), ["gzip", "lz4", "snappy", "zstd"]
    with working(cluster), open_ledger(cluster) as ledger:
        for codec in codecs:
            set_topic(cluster, {"compression.type": codec})
            ledger.remember(codec)
        assert texts(ledger) == codecs and ledger.verify().ok


def test_writes_are_refused_for_as_long_as_the_topic_would_drop_them(new_cluster):
    cluster = new_cluster()
    with working(cluster, timing=Timing(0.1, 0.2)) as worker, open_ledger(cluster) as ledger:
        ledger.remember("Before")
        set_topic(cluster, {"retention.ms": "3600000"})
        assert "--add-config retention.ms=-1" in eventually(lambda: ledger.status().stop)
        assert worker.vitals.topic_dangers == ["retention.ms"]
        with pytest.raises(Unavailable, match=r"retention\.ms=3600000"):
            ledger.remember("During")

        set_topic(cluster, {})
        eventually(lambda: not ledger.status().stop)
        ledger.remember("After")
        assert texts(ledger) == ["After", "Before"]


def test_a_record_that_the_broker_refuses_is_known_not_to_be_written(new_cluster):
    cluster = new_cluster()
    with open_log(cluster) as log:
        log.ensure_topic(partitions=1)
        set_topic(cluster, {"max.message.bytes": "10000"})
        with pytest.raises(Unavailable, match=r"nothing was written.*max\.message\.bytes"):
            log.send(0, os.urandom(20_000))
        assert log.send(0, b"small") == 0


def test_a_deleted_topic_is_not_brought_back_by_asking_for_it(new_cluster):
    cluster = new_cluster()
    with open_log(cluster) as patient, open_log(cluster, timeout=2) as log:
        patient.ensure_topic(partitions=1)
        patient.send(0, b"before")
        log.partitions()
        cluster.servers.admin(lambda admin: admin.delete_topics([cluster.topic]))
        eventually(lambda: not patient.count_partitions())
        with pytest.raises(Unavailable):
            log.send(0, b"after")
        assert not patient.count_partitions()
