from contextlib import closing

import pytest
from aiokafka.admin import NewTopic

from mnemolog.events.errors import Invalid
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient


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
