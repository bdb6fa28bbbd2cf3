"""What Kafka remembers of the database that folds a topic: which one it is, and how far it has come.

The marks are the offsets of a consumer group with no members. Nothing ever resumes from them. They are kept
outside the database so that they still tell the truth when it is swapped, or restored to an earlier time.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest
from aiokafka.protocol.coordination import FindCoordinatorRequest

_RETRY_SECONDS = 0.1


class Mark(NamedTuple):
    ledger: str
    folded: int


def group_of(topic: str) -> str:
    return f"mnemolog-{topic}.folded"


async def read_marks(admin: AIOKafkaAdminClient, topic: str, partitions: int) -> dict[int, Mark]:
    request = OffsetFetchRequest(group_of(topic), [(topic, list(range(partitions)))])
    rows = await _ask_coordinator(admin, topic, request)
    return {partition: Mark(ledger, offset) for partition, offset, ledger, _ in rows if offset >= 0}


async def write_marks(admin: AIOKafkaAdminClient, topic: str, marks: Mapping[int, Mark]) -> None:
    rows = [(partition, mark.folded, mark.ledger) for partition, mark in marks.items()]
    await _ask_coordinator(admin, topic, OffsetCommitRequest(group_of(topic), -1, "", -1, [(topic, rows)]))


async def _ask_coordinator(admin: AIOKafkaAdminClient, topic: str, request: Any) -> list[Any]:
    """The answer's row for each partition. The caller's deadline ends the retries."""
    # The admin client cannot commit, and takes a coordinator that is still loading for one with no offsets.
    send: Callable[..., Awaitable[Any]] = admin._send_request
    while True:
        found = await send(FindCoordinatorRequest(group_of(topic), 0))
        code = found.error_code
        if not code:
            answer = await send(request, found.coordinator_id)
            rows = [row for _, partitions in answer.topics for row in partitions]
            code = getattr(answer, "error_code", 0) or next((row[-1] for row in rows if row[-1]), 0)
            if not code:
                return rows
        if not (failure := errors.for_code(code)).retriable:
            raise failure
        await asyncio.sleep(_RETRY_SECONDS)
