"""The ledger's topic: creating it so that it keeps every event, and refusing one that would not."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.metadata import MetadataRequest

from mnemolog.events.errors import Invalid
from mnemolog.storage.kafka.address import KafkaAddress
from mnemolog.storage.records import MAX_RECORD_BYTES

# A broker measures a record together with the batch that frames it.
MAX_BATCH_BYTES = MAX_RECORD_BYTES + 1024

_SETTINGS = {
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "cleanup.policy": "delete",
    "unclean.leader.election.enable": "false",
    "max.message.bytes": "1048588",
}
_RETRY_SECONDS = 0.05


async def count_partitions(admin: AIOKafkaAdminClient, topic: str) -> int:
    """Zero if there is no such topic."""
    # The admin client's own call could make the broker create it, with a week's retention.
    answer = await admin._send_request(MetadataRequest([topic], allow_auto_topic_creation=False))
    code, *_, partitions = answer.topics[0]
    if (failure := errors.for_code(code)) not in (errors.NoError, errors.UnknownTopicOrPartitionError):
        raise failure
    return len(partitions)


async def create_topic(
    admin: AIOKafkaAdminClient, topic: str, *, partitions: int, replication: int | None
) -> None:
    """Create it unless it exists. By default it has three copies, or one a broker if there are fewer."""
    if await count_partitions(admin, topic):
        return
    if replication is None:
        replication = min(3, len((await admin.describe_cluster())["brokers"]))
    settings = {**_SETTINGS, "min.insync.replicas": "2" if replication >= 3 else "1"}
    response = await admin.create_topics([NewTopic(topic, partitions, replication, topic_configs=settings)])
    _, code, message = response.topic_errors[0]
    failure = errors.for_code(code)
    if failure.retriable:
        raise failure(message)
    if failure not in (errors.NoError, errors.TopicAlreadyExistsError):
        raise Invalid(f"Kafka would not create the topic {topic}: {message or failure.__name__}")
    while not await count_partitions(admin, topic):
        await asyncio.sleep(_RETRY_SECONDS)


async def grow_topic(admin: AIOKafkaAdminClient, topic: str, partitions: int) -> None:
    if await count_partitions(admin, topic) >= partitions:
        return
    with suppress(errors.InvalidPartitionsError):  # Another worker just did.
        await admin.create_partitions({topic: NewPartitions(partitions)})
    while await count_partitions(admin, topic) < partitions:
        await asyncio.sleep(_RETRY_SECONDS)


async def read_settings(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    while True:
        (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        code, message, _, _, entries = response.resources[0]
        failure = errors.for_code(code)
        if failure is errors.NoError:
            return {name: value for name, value, *_ in entries}
        # A new topic takes a moment to reach every broker.
        if failure is not errors.UnknownTopicOrPartitionError:
            raise Invalid(f"Kafka would not show the settings of the topic {topic}: {message}")
        await asyncio.sleep(_RETRY_SECONDS)


def check_keeps_events(address: KafkaAddress, settings: Mapping[str, str]) -> None:
    dangers = {}
    if int(settings["retention.ms"]) >= 0:
        dangers["retention.ms"] = "deletes old events"
    if int(settings["retention.bytes"]) >= 0:
        dangers["retention.bytes"] = "deletes events when the log grows"
    if "compact" in settings["cleanup.policy"]:
        dangers["cleanup.policy"] = "compacts events away"
    if settings.get("unclean.leader.election.enable") == "true":
        dangers["unclean.leader.election.enable"] = "loses events when a broker fails"
    if int(settings["max.message.bytes"]) < MAX_BATCH_BYTES:
        dangers["max.message.bytes"] = "refuses large events"
    if dangers:
        causes = "; ".join(f"{name}={settings[name]} {effect}" for name, effect in dangers.items())
        cure = ",".join(f"{name}={_SETTINGS[name]}" for name in dangers)
        raise Invalid(
            f"the topic {address.topic} would drop events: {causes}. Name a new topic, or fix this one with: "
            f"kafka-configs.sh --bootstrap-server {address.servers[0]} --alter --topic {address.topic} "
            f"--add-config {cure}"
        )
