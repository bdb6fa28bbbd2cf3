"""Ties a client's writes to the latest read of their session. A call with no session is tied to nothing."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.integrations.hosts import tools
from mnemolog.integrations.hosts.arguments import is_blank, says_nothing
from mnemolog.integrations.hosts.bookmarks import Bookmark
from mnemolog.integrations.hosts.conversation import Answer, Conversation
from mnemolog.integrations.hosts.recent import Recent
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import Turn
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.inputs import MAX_NAME_BYTES


class Read(NamedTuple):
    session: str | None
    turn: Turn


@dataclass(frozen=True)
class Reads:
    """What is kept between calls. A client that is forgotten loses only what is done for it unasked."""

    latest: Recent[Read] = field(default_factory=Recent)
    bookmarks: Recent[Bookmark] = field(default_factory=Recent)
    # For each of the transport's sessions, the first two that the model has named in it.
    named: Recent[set[str]] = field(default_factory=Recent)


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
        # To `erase`, a session is what to take, and not where the call is made.
        named = _label(arguments.get("session")) if name != "erase" else None
        names = self.reads.named.get(self._key(None), set) if self.session else set()
        if named and len(names) < 2:
            names.add(named)
        # Once a connection has carried two conversations, a call that names neither could be of either.
        is_known = bool(named or (self.session and len(names) < 2))
        read = Read(named or self.session, Turn())
        if is_known and name != "context":  # A new conversation must not take on the last one's session.
            read = self._latest(named, read, arguments.get("decision") if name != "replay" else None)

        bookmark = self.reads.bookmarks.get(self._key(read.session), Bookmark) if is_known else None
        conversation = Conversation(self.ledger, self.settings, session=read.session, bookmark=bookmark)
        conversation.turn, before = read.turn, read.turn.decision
        answer = conversation.call(name, arguments)
        if is_known and read.turn.decision != before:
            for key in {self._key(None), self._key(read.session)}:
                self.reads.latest.put(key, read)
        return answer

    def close(self) -> None:
        Conversation(self.ledger, self.settings, session=self.session).close()

    def _latest(self, named: str | None, fresh: Read, decision: object) -> Read:
        latest = self.reads.latest.get(self._key(named), lambda: fresh)
        # A call that names another decision may come from another conversation.
        return latest if (decision or None) in (None, latest.turn.decision) else fresh

    def _key(self, named: str | None) -> Hashable:
        return self.caller, self.settings.scope, self.session, named


def _label(value: object) -> str | None:
    """None for a blank, which names no session, and for what the ledger will refuse."""
    is_name = isinstance(value, str) and len(value) <= MAX_NAME_BYTES
    return str(value) if is_name and not (is_blank(value) or says_nothing(value)) else None
