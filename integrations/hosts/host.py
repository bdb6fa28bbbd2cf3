"""A plugin's connection to the ledger, and its conversations."""

import threading

from mnemolog import opening
from mnemolog.api import Ledger
from mnemolog.events.errors import Forbidden, MnemologError
from mnemolog.integrations.hosts import commands
from mnemolog.integrations.hosts.conversation import Answer, Conversation
from mnemolog.integrations.hosts.identity import Sender, as_agent, as_person
from mnemolog.integrations.hosts.settings import HostSettings

_MOST_CONVERSATIONS = 1000


class Host:
    """The ledger is opened on first use, and tried again on each use until that works."""

    def __init__(self, settings: HostSettings) -> None:
        self.settings = settings
        self._opened: tuple[Ledger, Ledger] | None = None
        # Least recently used first.
        self._conversations: dict[str, Conversation] = {}
        self._lock = threading.RLock()

    def agent(self) -> Ledger:
        return self._open()[1]

    def person(self, name: str) -> Ledger:
        return as_person(self._open()[0], name, self.settings.tokens.get(name))

    def conversation(self, session: str) -> Conversation:
        with self._lock:
            found = self._conversations.pop(session, None)
            found = found or Conversation(self.agent, self.settings, session=session, plugin=True)
            self._conversations[session] = found
            if len(self._conversations) > _MOST_CONVERSATIONS:
                self._conversations.pop(next(iter(self._conversations))).flush()
            return found

    def end_session(self, session: str) -> None:
        self.conversation(session).close()

    def command(self, line: str, sender: Sender | None, session: str | None = None) -> Answer:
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
            # A turn that has waited out an outage must not be written after the `forget` that covers it.
            for conversation in list(self._conversations.values()):
                conversation.record()
            return Answer(commands.run(person, line, self.settings, session))
        except MnemologError as error:
            return Answer.failed(error)

    def close(self) -> None:
        """Record open turns. Sessions may go on in another process, so their notes stay."""
        for conversation in list(self._conversations.values()):
            conversation.flush()
        if self._opened:
            self._opened[0].close()

    def _open(self) -> tuple[Ledger, Ledger]:
        """The ledger as it was opened, and as the agent."""
        with self._lock:
            if self._opened is None:
                given = self.settings
                ledger = opening.open(
                    given.ledger or opening.default_folder(),
                    database=given.database,
                    space=given.space,
                    token=given.token,
                    timeout=given.timeout,
                    embedder=given.embedder,
                    master_key_file=given.master_key_file,
                )
                try:
                    self._opened = ledger, as_agent(ledger, given.agent)
                    if given.capture and ledger.whoami().role == "owner":
                        _retain_turns(ledger, given)
                except BaseException:
                    self._opened = None
                    ledger.close()
                    raise
            return self._opened


def _retain_turns(owner: Ledger, settings: HostSettings) -> None:
    """Give captured turns a retention rule, unless one of the owner's already covers them."""
    scope = settings.capture_scope
    for rule in owner.retention().rules:
        if rule.kind == "source" and (not rule.scope or f"{scope}/".startswith(f"{rule.scope}/")):
            return
    owner.set_retention("source", settings.capture_days, scope=scope)
