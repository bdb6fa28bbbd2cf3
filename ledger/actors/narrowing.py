"""Issues a token that reaches one scope of what its parent reaches. Nothing is written."""

from collections.abc import Sequence

from mnemolog.events.errors import Forbidden, Invalid
from mnemolog.events.text import normalized
from mnemolog.events.times import from_micros
from mnemolog.ledger.actors import credentials
from mnemolog.ledger.actors.describing import describe_caller, is_within, narrowed
from mnemolog.ledger.actors.results import Actor
from mnemolog.ledger.backup import register
from mnemolog.ledger.core import Store
from mnemolog.ledger.inputs import Duration, ScopePath, Scopes, duration_micros
from mnemolog.ledger.operations import operation


@operation()
def narrow(
    store: Store, scope: ScopePath, *, also_read: Scopes | None = None, expires_in: Duration | None = None
) -> Actor:
    """A token for one user of this actor: it writes only in `scope`, and reads only that and `also_read`.

    It can never be widened. It ends after `expires_in` seconds, and when its parent token does.
    """
    if not scope:
        raise Invalid("scope is empty, which is the whole space: name the scope of one user")
    scope, others = normalized(scope), [normalized(other) for other in also_read or ()]
    with store.read() as snapshot:
        parent, now = describe_caller(snapshot, store.credential), snapshot.now
        restore = register.last_restore(snapshot.connection, store.space)
        paths = [
            path for path, exists in credentials.paths_of(snapshot.connection, store.space, [scope]) if exists
        ]
        stored = snapshot.state.actor(store.actor) or snapshot.actor
    if parent.role == "privacy":
        raise Forbidden("the role privacy answers for the whole space, so its token cannot be narrowed")
    shown = store.credential
    if shown and shown.scope:
        _require(is_within(scope, [shown.scope]), scope)
        for other in others:
            _require(is_within(other, [shown.scope, *shown.also_read]), other)
    _require(_overlaps(scope, [*parent.read, *parent.write]), scope)
    for other in others:
        _require(_overlaps(other, parent.read), other)

    ends = [shown.until if shown else None, now + duration_micros(expires_in) if expires_in else None]
    until = min(filter(None, ends), default=None)
    token = credentials.issue_narrowed(
        store.space,
        restore,
        store.actor,
        shown.id if shown else stored.direct_credential,
        scope,
        others,
        until,
        paths,
    )
    expires_at = min(filter(None, [parent.expires_at, from_micros(until)]), default=None)
    return narrowed(parent, scope, others).model_copy(update={"token": token, "expires_at": expires_at})


def _overlaps(scope: str, grants: Sequence[str]) -> bool:
    return is_within(scope, grants) or any(is_within(grant, [scope]) for grant in grants)


def _require(is_allowed: bool, scope: str) -> None:
    if not is_allowed:
        raise Forbidden(f"{scope!r} is beyond what the caller may reach, and narrowing cannot widen that")
