"""The ledger's topic: creating it so that it keeps every event, and refusing one that would not."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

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
    "min.insync.replicas": "2",
}
_RETRY_SECONDS = 0.05


@dataclass(frozen=True)
class Dangers:
    """The settings under which a topic would drop events. As text, it also says how to put them right."""

    address: KafkaAddress
    # By name, each with its value and what that does.
    settings: dict[str, str]

    @property
    def lose_events(self) -> bool:
        """As against only refusing some."""
        return bool(self.settings.keys() - {"max.message.bytes"})

    def __str__(self) -> str:
        topic, cure = self.address.topic, ",".join(f"{name}={_SETTINGS[name]}" for name in self.settings)
        return (
            f"the topic {topic} would drop events: {'; '.join(self.settings.values())}. Name a new topic, or "
            f"fix this one with: kafka-configs.sh --bootstrap-server {self.address.servers[0]} --alter "
            f"--topic {topic} --add-config {cure}"
        )


async def count_partitions(admin: AIOKafkaAdminClient, topic: str) -> int:
    """Zero if there is no such topic."""
    return len(await _copies(admin, topic))


async def _copies(admin: AIOKafkaAdminClient, topic: str) -> list[int]:
    """How many each partition has."""
    # The admin client's own call could make the broker create it, with a week's retention.
    answer = await admin._send_request(MetadataRequest([topic], allow_auto_topic_creation=False))
    code, *_, partitions = answer.topics[0]
    if (failure := errors.for_code(code)) not in (errors.NoError, errors.UnknownTopicOrPartitionError):
        raise failure
    return [len(replicas) for _, _, _, replicas, *_ in partitions]


async def create_topic(
    admin: AIOKafkaAdminClient, topic: str, *, partitions: int, replication: int | None
) -> None:
    """Create it unless it exists. By default it has three copies, or one a broker if there are fewer."""
    if await count_partitions(admin, topic):
        return
    if replication is None:
        replication = min(3, len((await admin.describe_cluster())["brokers"]))
    settings = {**_SETTINGS, "min.insync.replicas": str(min(2, replication))}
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


async def find_dangers(admin: AIOKafkaAdminClient, address: KafkaAddress, *, is_new: bool) -> Dangers:
    topic = address.topic
    while True:
        (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        code, message, _, _, entries = response.resources[0]
        failure = errors.for_code(code)
        if failure is errors.NoError:
            settings = {name: value for name, value, *_ in entries}
            effects = _effects(settings, max(await _copies(admin, topic), default=1))
            return Dangers(address, {name: f"{name}={settings[name]} {effects[name]}" for name in effects})
        if failure is not errors.UnknownTopicOrPartitionError:
            if failure.retriable:
                raise failure
            raise Invalid(f"Kafka would not show the settings of the topic {topic}: {message}")
        if not is_new:
            return Dangers(address, {})
        await asyncio.sleep(_RETRY_SECONDS)  # A new topic takes a moment to reach every broker.


def _effects(settings: Mapping[str, str], copies: int) -> dict[str, str]:
    effects = {}
    if int(settings["retention.ms"]) >= 0:
        effects["retention.ms"] = "deletes old events"
    if int(settings["retention.bytes"]) >= 0:
        effects["retention.bytes"] = "deletes events when the log grows"
    if "compact" in settings["cleanup.policy"]:
        effects["cleanup.policy"] = "compacts events away"
    if settings.get("unclean.leader.election.enable") == "true":
        effects["unclean.leader.election.enable"] = "loses events when a broker fails"
    if copies > 1 and settings.get("min.insync.replicas") == "1":
        effects["min.insync.replicas"] = "acknowledges events that only one broker has"
    if int(settings["max.message.bytes"]) < MAX_BATCH_BYTES:
        effects["max.message.bytes"] = "refuses large events"
    return effects
