"""Actors as callers see them: their grants by name, and what a narrowed token leaves of those."""

from collections.abc import Sequence

from mnemolog.events.ids import OWNER
from mnemolog.events.text import normalized
from mnemolog.events.times import from_micros
from mnemolog.events.types import GrantsPayload
from mnemolog.ledger.actors.credentials import Credential
from mnemolog.ledger.actors.results import Actor
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import ActorRow, narrowed_role

EVERYTHING = [""]


def describe_actors(snapshot: Snapshot, rows: Sequence[ActorRow]) -> list[Actor]:
    names = snapshot.actor_names(row.id for row in rows)
    payloads = snapshot.payloads(row.scopes_position for row in rows)

    def granted(row: ActorRow) -> GrantsPayload:
        if row.id == OWNER:
            return GrantsPayload(read=EVERYTHING, write=EVERYTHING)
        return payloads.at(row.scopes_position, GrantsPayload)

    return [
        Actor.model_validate(
            {
                "id": row.id,
                "name": names[row.id],
                "role": row.role,
                "read": (granted(row).read or []) if row.role != "guest" else [],
                "reads_by_default": row.reads_by_default and not row.is_officer,
                "write": (granted(row).write or []) if row.role != "guest" else [],
                "may_attest": row.role not in ("guest", "privacy") and (row.may_attest or row.is_person),
                "paused": row.paused,
                "has_token": row.credential is not None,
                "expires_at": from_micros(row.credential_until),
            }
        )
        for row in rows
    ]


def describe_caller(snapshot: Snapshot, shown: Credential | None) -> Actor:
    row = snapshot.state.actor(snapshot.actor.id) or snapshot.actor
    [actor] = describe_actors(snapshot, [row])
    if shown is None:
        return actor
    until = min(filter(None, [shown.until, row.end_of(shown.id)]), default=None)
    actor = actor.model_copy(update={"expires_at": from_micros(until)})
    return actor if shown.scope is None else narrowed(actor, shown.scope, shown.also_read)


def narrowed(actor: Actor, scope: str, also_read: Sequence[str]) -> Actor:
    read, write = _shared(actor.read, [scope, *also_read]), _shared(actor.write, [scope])
    role = narrowed_role(actor.role)
    return actor.model_copy(
        update={"role": role, "read": read, "write": write, "narrowed_to": scope, "has_token": True}
    )


def is_within(scope: str, others: Sequence[str]) -> bool:
    return any(not other or f"{normalized(scope)}/".startswith(f"{normalized(other)}/") for other in others)


def _shared(grants: Sequence[str], scopes: Sequence[str]) -> list[str]:
    both = (each for each in (*scopes, *grants) if is_within(each, grants) and is_within(each, scopes))
    return list(dict.fromkeys(both))
