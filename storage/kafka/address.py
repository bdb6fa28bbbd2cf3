"""Where a ledger's log is: kafka://host:9092[,host2:9092][/topic]."""

import re
from dataclasses import dataclass
from typing import Self

from mnemolog.events.errors import Invalid

DEFAULT_TOPIC = "mnemolog"
DEFAULT_PORT = 9092

_SCHEME = "kafka://"
_SERVER = re.compile(r"(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>\d{1,5}))?", re.ASCII)
_TOPIC = re.compile(r"(?!\.{1,2}$)[\w.-]{1,249}", re.ASCII)


@dataclass(frozen=True)
class KafkaAddress:
    servers: tuple[str, ...]
    topic: str = DEFAULT_TOPIC

    @classmethod
    def parse(cls, url: str) -> Self:
        if not url.lower().startswith(_SCHEME):
            raise _invalid("it does not start with kafka://")
        servers, _, topic = url[len(_SCHEME) :].partition("/")
        if topic and not _TOPIC.fullmatch(topic):
            raise _invalid("a topic's name is up to 249 letters, digits, dots, dashes and underscores")
        return cls(tuple(_server(each) for each in servers.split(",")), topic or DEFAULT_TOPIC)

    def __str__(self) -> str:
        return f"{_SCHEME}{','.join(self.servers)}/{self.topic}"


def _server(text: str) -> str:
    found = _SERVER.fullmatch(text)
    if found is None:
        raise _invalid("each server must be a host, with or without a port")
    port = int(found["port"] or DEFAULT_PORT)
    if not 0 < port < 65536:
        raise _invalid("a port is from 1 to 65535")
    return f"{found['host']}:{port}"


def _invalid(cause: str) -> Invalid:
    # The address is not quoted: a mistaken one may hold a password.
    return Invalid(f"not a Kafka address like kafka://host:9092[,host2:9092][/topic]: {cause}")
