"""Listens on a socket and runs the application until it is told to stop."""

import signal
import socket

import uvicorn

from mnemolog.interfaces.http.app import create_app
from mnemolog.interfaces.http.gate import Gate
from mnemolog.interfaces.http.limits import Limits
from mnemolog.interfaces.http.listening import listen
from mnemolog.ledger.api import Ledger

_KEEP_ALIVE_SECONDS = 75
# How long requests that are under way may take to finish once it is stopping.
_GRACE_SECONDS = 8


class Server(uvicorn.Server):
    """Serves every space of the store that `store` opened; each request acts as its own token's actor.

    It listens as soon as it is made, so its `url` is known, and usable, before it runs.
    """

    def __init__(
        self, store: Ledger, host: str = "127.0.0.1", port: int = 0, limits: Limits | None = None
    ) -> None:
        self._gate = Gate(store, limits or Limits())
        self._gate.metrics.watch(store._backend)
        self.app = create_app(self._gate)
        super().__init__(
            uvicorn.Config(
                self.app,
                access_log=False,
                log_config=None,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        self._listener = listen(host, port)
        self.host, self.port = self._listener.getsockname()[:2]
        self.url = f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    def stop_on_signals(self) -> None:
        # Uvicorn has its own handlers, but raises the signal again once it has shut down.
        for ending in (signal.SIGTERM, signal.SIGINT):
            signal.signal(ending, lambda *_: self.stop())

    def run_until_stopped(self) -> None:
        self.run([self._listener])

    def stop(self) -> None:
        self.should_exit = True

    def close(self) -> None:
        self._listener.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._gate.is_closing = True  # Streams never finish by themselves.
        await super().shutdown(sockets)
