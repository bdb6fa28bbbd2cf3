"""A plugin's connection to the ledger, and its conversations."""

import threading
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from mnemolog.events.errors import Forbidden, MnemologError
from mnemolog.integrations.hosts import commands, host_backups, unrecorded
from mnemolog.integrations.hosts.bookmarks import SavedBookmark
from mnemolog.integrations.hosts.conversation import Answer, Conversation
from mnemolog.integrations.hosts.identity import Sender, as_agent, as_person
from mnemolog.integrations.hosts.retrying import Retrying
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import retain_turns
from mnemolog.integrations.hosts.watchdog import SLOW_SECONDS, Watchdog
from mnemolog.ledger import opening
from mnemolog.ledger.api import Ledger

_MOST_CONVERSATIONS = 1000


class Host:
    """The ledger is opened on first use, and tried again on each use until that works.

    It is safe across threads. `bookmarks` is a folder for what must outlast a restart: each session's place,
    and which turns went unrecorded.
    """

    def __init__(self, settings: HostSettings, *, bookmarks: Path | None = None) -> None:
        self.settings = settings
        self.watchdog = Watchdog(lambda: self._open()[1].whoami(), min(SLOW_SECONDS, settings.timeout / 2))
        self._retrying = Retrying(lambda: self.agent().whoami(), self.record_waiting)
        self._bookmarks = bookmarks
        self._opened: tuple[Ledger, Ledger] | None = None
        self._failure: MnemologError | None = None
        self._opening = threading.Lock()
        # Least recently used first.
        self._conversations: dict[str, Conversation] = {}
        self._lock = threading.Lock()
        self._inherited = unrecorded.found_in(bookmarks) if bookmarks else []
        self._inheriting = threading.Lock()
        if self._inherited:
            self._retrying.start()

    def agent(self) -> Ledger:
        self.watchdog.require_answering()
        return self._open()[1]

    def person(self, name: str) -> Ledger:
        self.watchdog.require_answering()
        return as_person(self._open()[0], name, self.settings.tokens.get(name))

    def back_up(self, home: Path) -> Path | None:
        return host_backups.make(self._open()[0], self.settings, home)

    def conversation(self, session: str) -> Conversation:
        with self._lock:
            found = self._conversations.pop(session, None) or self._new_conversation(session)
            self._conversations[session] = found
            surplus = self._surplus()
        for oldest in surplus.values():
            oldest.flush()
        with self._lock:
            for name in surplus.keys() & self._surplus().keys():
                del self._conversations[name]
        return found

    def _surplus(self) -> dict[str, Conversation]:
        """The least recently used, over the limit. One whose turns wait for the ledger must stay."""
        oldest = islice(self._conversations.items(), max(0, len(self._conversations) - _MOST_CONVERSATIONS))
        return {name: each for name, each in oldest if not each.has_unrecorded}

    def _new_conversation(self, session: str) -> Conversation:
        bookmark = SavedBookmark(self._bookmarks, session) if self._bookmarks else None
        return Conversation(
            self.agent,
            self.settings,
            session=session,
            plugin=True,
            bookmark=bookmark,
            on_waiting=self._retrying.start,
        )

    def record_waiting(self) -> bool:
        """Record every session's turns that have waited out an outage. False if it goes on."""
        return self._catch_up(lambda each: each.has_unrecorded) and self._record_inherited()

    def write_waiting(self) -> bool:
        """Mirror the writes to memory files that have waited out an outage. False if it goes on."""
        return self._catch_up(lambda each: each.has_unwritten)

    def _catch_up(self, is_behind: Callable[[Conversation], bool]) -> bool:
        with self._lock:
            behind = list(filter(is_behind, self._conversations.values()))
        for conversation in behind:
            conversation.record()
            if is_behind(conversation):
                return False
        return True

    def _record_inherited(self) -> bool:
        with self._inheriting:
            try:
                while self._inherited:
                    unrecorded.record(self._inherited[-1], self.agent())
                    self._inherited.pop()
            except MnemologError:  # The ledger is down, or will not open.
                return False
        return True

    def end_session(self, session: str) -> None:
        self.conversation(session).close()

    def command(
        self, line: str, sender: Sender | None, session: str | None = None, *, group: bool = False
    ) -> Answer:
        """Carry out a chat command for a sender whom the host knows and the owner has mapped."""
        try:
            name = sender and sender.person(self.settings)
            if not name:
                who = f"{sender.id!r} is" if sender else "you are"
                raise Forbidden(
                    f"{who} a guest here. Commands are for senders whom the host has authenticated "
                    "and the owner has listed in the setting `people`"
                )
            person = self.person(name)
            self.record_waiting()  # So that a `forget` finds them, and takes only those that it covers.
            return Answer(commands.run(person, line, self.settings, session, group=group))
        except MnemologError as error:
            return Answer.failed(error)

    def close(self) -> None:
        """Record open turns. Sessions may go on in another process, so their notes stay."""
        self.watchdog.stop()
        self._retrying.stop()
        for conversation in list(self._conversations.values()):
            conversation.flush()
            for decision, outcome in conversation.give_up().items():
                if self._bookmarks:
                    unrecorded.keep(self._bookmarks, decision, outcome)
        if self._opened:
            self._opened[0].close()

    def _open(self) -> tuple[Ledger, Ledger]:
        """The ledger as it was opened, and as the agent. Whoever waited for an attempt shares its failure."""
        earlier = self._failure
        with self._opening:
            if self._opened is None:
                if self._failure and self._failure is not earlier:
                    raise self._failure
                try:
                    self._opened = _opened(self.settings)
                except MnemologError as error:
                    self._failure = error
                    raise
            return self._opened


def _opened(settings: HostSettings) -> tuple[Ledger, Ledger]:
    ledger = opening.open(
        settings.ledger or opening.default_folder(),
        database=settings.database,
        space=settings.space,
        token=settings.token,
        timeout=settings.timeout,
        embedder=settings.embedder,
        master_key_file=settings.master_key_file,
    )
    try:
        host_backups.restore(ledger, settings)
        agent = as_agent(ledger, settings.agent)
        if settings.capture:
            retain_turns(ledger, settings)
    except BaseException:
        ledger.close()
        raise
    return ledger, agent
