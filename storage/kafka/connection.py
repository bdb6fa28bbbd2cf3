"""What all calls to Kafka share: options, a deadline, errors that name the cause, and closing in time."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, KafkaError

from mnemolog.events.errors import Unavailable
from mnemolog.storage.kafka.address import KafkaAddress
from mnemolog.storage.kafka.security import KafkaSecurity

# Failures reach the caller as errors; with no handler, aiokafka would also print each retry.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())

FAILURES = (KafkaError, OSError)  # TimeoutError is an OSError.

_CLOSING_SECONDS = 1.0
# Under a call's deadline, so that a request to a broker that has gone silent is tried on another.
_LONGEST_REQUEST_SECONDS = 8.0


class KafkaConnection:
    """Its coroutines all run on one loop."""

    def __init__(self, address: KafkaAddress, timeout: float) -> None:
        self.security = KafkaSecurity.from_environment()
        self.options = {
            "bootstrap_servers": list(address.servers),
            "client_id": "mnemolog",
            "request_timeout_ms": round(1000 * max(1.0, min(timeout, _LONGEST_REQUEST_SECONDS))),
            "retry_backoff_ms": 50,
            **self.security.options(),
        }
        self._servers = address.servers
        self._timeout = timeout
        self._closing: set[asyncio.Future[object]] = set()

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                yield deadline
        except FAILURES as error:
            raise self._unavailable(self.cause(error)) from None

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        """A new client, under the deadline."""
        admin = AIOKafkaAdminClient(**self.options)
        try:
            async with self.deadline():
                try:
                    await admin.start()
                except KafkaConnectionError:
                    raise self._unavailable(await self.security.explain(self._servers[0])) from None
                yield admin
        finally:
            self.in_background(briefly(admin.close()))

    def cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no answer in {self._timeout:g} s"
        return "cannot connect" if isinstance(error, KafkaConnectionError) else type(error).__name__

    def in_background(self, closing: Awaitable[object]) -> None:
        task = asyncio.ensure_future(closing)
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    def take_tasks(self) -> set[asyncio.Future[object]]:
        """Those that are running in the background, which are the caller's from now on."""
        tasks, self._closing = self._closing, set()
        return tasks

    async def close(self) -> None:
        await asyncio.gather(*self.take_tasks(), return_exceptions=True)

    def _unavailable(self, cause: str) -> Unavailable:
        return Unavailable(f"Kafka at {','.join(self._servers)} is unavailable ({cause})")


async def briefly(closing: Awaitable[None]) -> bool:
    with suppress(*FAILURES):
        await asyncio.wait_for(closing, _CLOSING_SECONDS)
        return True
    return False
