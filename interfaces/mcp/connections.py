"""Ties a client's writes to its latest read. MCP has no turns, and its newest version has no sessions."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.integrations.hosts import tools
from mnemolog.integrations.hosts.bookmarks import Bookmark
from mnemolog.integrations.hosts.conversation import Answer, Conversation
from mnemolog.integrations.hosts.recent import Recent
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import Turn
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.inputs import MAX_NAME_BYTES

_ATTACHED_TO_A_READ = ("remember", "correct", "feedback")


class Read(NamedTuple):
    session: str | None
    turn: Turn


@dataclass(frozen=True)
class Reads:
    """What is kept between calls. A client that is forgotten loses only what is done for it unasked."""

    latest: Recent[Read] = field(default_factory=Recent)
    bookmarks: Recent[Bookmark] = field(default_factory=Recent)
    by_request: Recent[Read] = field(default_factory=Recent)


@dataclass(frozen=True)
class Connection:
    ledger: Callable[[], Ledger]
    settings: HostSettings
    reads: Reads
    # The transport's own, which stands unless the model names one.
    session: str | None
    # Keeps apart the clients that share `reads`.
    caller: Hashable = None

    def tools(self) -> list[tools.Tool]:
        try:
            actor = self.ledger().whoami()
        except (Unavailable, OutcomeUnknown):  # Clients list tools once, and the ledger may come back.
            return tools.offered(read_only=self.settings.read_only)
        return tools.offered(actor.role, read_only=self.settings.read_only or not actor.write)

    def call(self, name: str, arguments: Mapping[str, Any]) -> Answer:
        read = latest = self._read_for(name, arguments)
        if name in _ATTACHED_TO_A_READ and (request := _label(arguments.get("request_id"))):
            # A retry must be the same write, even if the client has read again since.
            now = Read(read.session, Turn(decision=read.turn.decision, id=read.turn.id, at=read.turn.at))
            if (first := self.reads.by_request.get((self.caller, request), lambda: now)) != now:
                read = Read(first.session, replace(first.turn))

        bookmark = self.reads.bookmarks.get((self.caller, read.session), Bookmark) if read.session else None
        conversation = Conversation(self.ledger, self.settings, session=read.session, bookmark=bookmark)
        conversation.turn, before = read.turn, read.turn.decision
        answer = conversation.call(name, arguments)
        if read is latest and read.turn.decision != before:
            for key in {self._key(None), self._key(read.session)}:
                self.reads.latest.put(key, read)
        return answer

    def close(self) -> None:
        Conversation(self.ledger, self.settings, session=self.session).close()

    def _read_for(self, name: str, arguments: Mapping[str, Any]) -> Read:
        # To `erase`, a session is what to take, and not where the call is made.
        named = _label(arguments.get("session")) if name != "erase" else None
        fresh = Read(named or self.session, Turn())
        # A new conversation must not take on the last one's session.
        if name == "context":
            return fresh
        latest = self.reads.latest.get(self._key(named), lambda: fresh)
        # A call that names another decision may come from another conversation.
        other = arguments.get("decision") if name != "replay" else None
        return latest if (other or None) in (None, latest.turn.decision) else fresh

    def _key(self, named: str | None) -> Hashable:
        return self.caller, self.settings.scope, self.session, named


def _label(value: object) -> str | None:
    """None for what the ledger will refuse, which is not worth keeping."""
    return value if isinstance(value, str) and 0 < len(value) <= MAX_NAME_BYTES else None
