"""Who acts: the agent, never the owner, and the people whom it speaks for."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from mnemolog.events.errors import Conflict, Forbidden, NotFound
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.ledger.api import Ledger


@dataclass(frozen=True)
class Sender:
    """Who sent a message, as the host reports it. Nothing in the message itself can change this."""

    # With its platform, such as `telegram:4711`.
    id: str
    # The host has checked who it is, and lets them in.
    authenticated: bool = False

    def person(self, settings: HostSettings) -> str | None:
        return settings.people.get(self.id) if self.authenticated else None

    def is_guest(self, settings: HostSettings) -> bool:
        return not self.authenticated or (settings.people_only and self.person(settings) is None)

    def subject(self, settings: HostSettings) -> str:
        return self.person(settings) or self.id


def own_scope(sender: Sender | None, session: str | None, settings: HostSettings) -> str | None:
    """The scope that a turn is confined to, unless its sender is listed or all are trusted."""
    if settings.trust_senders or (sender and sender.person(settings)):
        return None
    # Nothing says that two such sessions are for the same person.
    name = f"session {session}" if sender is None or sender.id.endswith(":anonymous") else sender.id
    return f"{settings.senders_scope}/{name.replace('%', '%25').replace('/', '%2F')}"


def confined(agent: Ledger, settings: HostSettings, own: str | None) -> Ledger:
    """All that the model can reach, whatever arguments it sends. `own` is from `own_scope`."""
    if own:
        return agent.narrow(own, also_read=settings.public)
    if settings.scope:
        return agent.narrow(settings.scope, also_read=[*settings.also_read, *settings.public])
    return agent


def as_agent(ledger: Ledger, name: str) -> Ledger:
    """The ledger as an agent: its token's or, if it was opened directly, `name`, created on first use."""
    actor = ledger.whoami()
    if actor.role == "owner":
        with suppress(Forbidden):  # An owner's token cannot act as another, and is refused below.
            ledger = _as_actor(ledger, name, "agent")
            actor = ledger.whoami()
    if actor.role != "agent":
        raise Forbidden(
            f"an agent cannot act as {actor.name!r}, whose role is {actor.role}: "
            "give it a name or a token of its own (`mnemolog add-actor NAME`)"
        )
    return ledger


def as_person(ledger: Ledger, name: str, token: str | None) -> Ledger:
    """The ledger as a person: by their token or, if it was opened directly, created on first use."""
    if token is not None:
        person = ledger.as_token(token)
    else:
        try:
            person = _as_actor(ledger, name, "user")
        except Forbidden:
            raise Forbidden(f"the plugin needs a token for {name!r}, in its setting `tokens`") from None
    actor = person.whoami()
    if actor.name != name:
        raise Forbidden(f"the token that the plugin has for {name!r} is someone else's")
    if actor.role not in ("owner", "user"):
        raise Forbidden(f"{name!r} is not a person: its role is {actor.role}")
    return person


def _as_actor(ledger: Ledger, name: str, role: Literal["agent", "user"]) -> Ledger:
    try:
        return ledger.as_actor(name)
    except NotFound:
        with suppress(Conflict):  # Another process was first.
            ledger.add_actor(name, role=role)
        return ledger.as_actor(name)
