"""Two things that aiokafka has no setting for. They reach into it, which is why its version is bounded."""

from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.metadata import MetadataRequest


def forbid_topic_creation(client: AIOKafkaClient) -> None:
    """By default, merely asking about a deleted topic brings it back, with a week's retention."""
    connect = client._get_conn

    async def restrained(*arguments: Any, **options: Any) -> Any:
        connection = await connect(*arguments, **options)
        if connection is not None and "send" not in vars(connection):
            send = connection.send

            def send_without_creating(request: Any, *arguments: Any, **options: Any) -> Any:
                if isinstance(request, MetadataRequest):
                    request._allow_auto_topic_creation = False
                return send(request, *arguments, **options)

            connection.send = send_without_creating
        return connection

    client._get_conn = restrained


class Producer(AIOKafkaProducer):  # type: ignore[misc]
    """It counts its retries: a refusal says nothing of an earlier attempt whose answer was lost."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        forbid_topic_creation(self.client)
        self.retries = 0
        retry = self._message_accumulator.reenqueue

        def counted(batch: Any) -> None:
            self.retries += 1
            retry(batch)

        self._message_accumulator.reenqueue = counted
