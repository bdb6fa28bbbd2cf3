"""Verbs for actors, their tokens and grants, and the policies that say what waits for a person."""

from collections.abc import Iterator
from typing import Any

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.actors.results import Actor, Policy

_EVERYTHING = "(everything)"


@verb(call="whoami")
def whoami(cli: Invocation) -> None:
    """Show who is acting, with their role and grants.

    \b
    Example:
      mnemolog whoami --ledger http://localhost:8750 --token TOKEN
    """
    cli.show(cli.ledger.whoami(), _actor)


@verb(call="actors")
def actors(cli: Invocation) -> None:
    """List the space's people and agents.

    \b
    Example:
      mnemolog actors --space acme
    """
    cli.show(cli.ledger.actors(), _actors)


@verb(call="add_actor", creates=True)
def add_actor(cli: Invocation, **arguments: Any) -> None:
    """Add a person or an agent, and show its token once.

    Without --read or --write it may read or write everything.

    \b
    Examples:
      mnemolog add-actor dana --role user
      mnemolog add-actor triage --read support --read shared --write support
    """
    cli.show(cli.ledger.add_actor(**arguments), _actor)


@verb(call="grant")
def grant(cli: Invocation, **arguments: Any) -> None:
    """Replace an actor's role or grants.

    Each option that is given replaces what the actor had. The rest stay.

    \b
    Example:
      mnemolog grant ci --write release --may-attest
    """
    cli.show(cli.ledger.grant(**arguments), _actor)


@verb(call="pause")
def pause(cli: Invocation, **arguments: Any) -> None:
    """Refuse an actor's writes, as during a repair.

    \b
    Example:
      mnemolog pause triage
    """
    cli.show(cli.ledger.pause(**arguments), _actor)


@verb(call="resume")
def resume(cli: Invocation, **arguments: Any) -> None:
    """Let a paused actor write again.

    \b
    Example:
      mnemolog resume triage
    """
    cli.show(cli.ledger.resume(**arguments), _actor)


@verb(call="narrow")
def narrow(cli: Invocation, **arguments: Any) -> None:
    """Issue a token that reaches one user's scope alone.

    It is the acting actor's, can never be widened, and ends when that actor's token is rotated or revoked.

    \b
    Example:
      mnemolog narrow users/ana --also-read shared --expires-in 1h --actor support
    """
    handle = cli.ledger.narrow(**arguments)
    cli.show(handle.whoami().model_copy(update={"token": handle.token}), _actor)


@verb(call="rotate_token")
def rotate_token(cli: Invocation, **arguments: Any) -> None:
    """Issue an actor a new token, and end its old one.

    \b
    Examples:
      mnemolog rotate-token triage --json | jq -r .token
      mnemolog rotate-token triage --overlap 1h --expires-in 90d
    """
    cli.show(cli.ledger.rotate_token(**arguments), _actor)


@verb(call="revoke_token")
def revoke_token(cli: Invocation, **arguments: Any) -> None:
    """Stop an actor's token working, at once.

    \b
    Example:
      mnemolog revoke-token triage
    """
    cli.show(cli.ledger.revoke_token(**arguments), _actor)


@verb(call="policies")
def policies(cli: Invocation) -> None:
    """List the scopes that have a policy.

    \b
    Example:
      mnemolog policies --json
    """
    cli.show(cli.ledger.policies(), _policies)


@verb(call="set_policy", creates=True)
def set_policy(cli: Invocation, **arguments: Any) -> None:
    """Say which of agents' writes wait for a person in a scope.

    It replaces the scope's policy, and covers those below it. With no SCOPE it is for the whole space.

    \b
    Example:
      mnemolog set-policy finance --gated report --gated summary
    """
    cli.show(cli.ledger.set_policy(**arguments), lambda policy: _policies([policy]))


@verb(call="remove_policy")
def remove_policy(cli: Invocation, **arguments: Any) -> None:
    """Remove a scope's own policy, and list those that remain.

    \b
    Example:
      mnemolog remove-policy finance
    """
    cli.show(cli.ledger.remove_policy(**arguments), _policies)


def _scopes(scopes: list[str]) -> str:
    return ", ".join(scope or _EVERYTHING for scope in scopes) or "(nothing)"


def _traits(actor: Actor) -> str:
    traits = {"paused": actor.paused, "may attest": actor.may_attest, "no token": not actor.has_token}
    traits |= {
        "narrowed": bool(actor.narrowed_to),
        f"until {views.moment(actor.expires_at)}": bool(actor.expires_at),
    }
    return ", ".join(trait for trait, applies in traits.items() if applies)


def _actor(actor: Actor) -> Iterator[str]:
    yield terminal.joined(Styled(actor.name, "bold"), actor.role)
    pairs = [
        ("reads", _scopes(actor.read)),
        ("but not", "restricted/" if actor.reads_by_default else None),
        ("writes", _scopes(actor.write)),
        ("notes", _traits(actor)),
    ]
    yield from terminal.fields(pairs, indent=2)
    if actor.token:  # On a line of its own and unwrapped, to be copied.
        yield from ("", "Its token, which cannot be shown again:", terminal.paint(actor.token))


def _actors(actors: list[Actor]) -> Iterator[str]:
    rows: terminal.Rows = (
        [a.name, a.role, _traits(a), f"{_scopes(a.read)} / {_scopes(a.write)}"] for a in actors
    )
    return terminal.table(["NAME", "ROLE", "NOTES", "READS / WRITES"], rows)


def _policies(policies: list[Policy]) -> Iterator[str]:
    rows: terminal.Rows = (
        [policy.scope or _EVERYTHING, "yes" if policy.agents_erase else "no", ", ".join(policy.gated) or "-"]
        for policy in policies
    )
    return views.or_else(terminal.table(["SCOPE", "AGENTS ERASE", "GATED KINDS"], rows), "No policies.")
