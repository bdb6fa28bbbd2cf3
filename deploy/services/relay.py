"""Passes connections on to a loopback port, and can go silent, as a proxy or a firewall does."""

import socket
import threading
from contextlib import suppress

from deploy.services.processes import LOOPBACK


class Relay:
    def __init__(self, target_port: int) -> None:
        self._target = (LOOPBACK, target_port)
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        # While this is set, new connections are silent too.
        self.is_cut = False
        self._open: set[socket.socket] = set()
        self._silent: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self) -> int:
        """The connections that exist pass nothing on from now, not even their end. Returns how many."""
        newly = self._open - self._silent
        self._silent |= newly
        return len(newly) // 2

    def hang_up(self) -> None:
        """End the silent connections."""
        for each in list(self._silent):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
            self._silent.discard(each)

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.silence()
        self.hang_up()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    client.close()
                    continue
                self._open |= {client, server}
                if self.is_cut:
                    self._silent |= {client, server}
                for each in (client, server):  # Before either pump can have closed one.
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for source, sink in ((client, server), (server, client)):
                    threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                if source not in self._silent:
                    sink.sendall(data)
        self._open.discard(source)
        if source not in self._silent:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
            source.close()
