"""Opens the socket of a server or a worker."""

import socket

from mnemolog.events.errors import Unavailable


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", "not a host name")).partition(" (while")[0]
        raise Unavailable(f"cannot listen on {host}:{port}: {cause}") from None
    # asyncio turns Nagle's algorithm off only on a socket that names TCP; left on, each answer takes 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())
