"""Wires a `Ledger` to a folder, a cluster or a server."""

import os
from pathlib import Path

from mnemolog.events.errors import Forbidden, Invalid, Unavailable
from mnemolog.ledger.actors import credentials
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.backends.base import Backend, Clock
from mnemolog.ledger.backends.embedded import Embedded
from mnemolog.ledger.core import Store
from mnemolog.ledger.inputs import checked_label
from mnemolog.projections.search import embedders
from mnemolog.storage.environment import setting
from mnemolog.storage.keyring import Keyring

DEFAULT_SPACE = "default"
DEFAULT_TIMEOUT_SECONDS = 60.0


def open(
    target: str | os.PathLike[str] | None = None,
    *,
    database: str | None = None,
    space: str | None = None,
    actor: str | None = None,
    token: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    clock: Clock | None = None,
    embedder: embedders.Embedder | str | None = None,
    master_key_file: str | os.PathLike[str] | None = None,
    background: bool | None = None,
    create_space: bool = True,
) -> Ledger:
    """Open a ledger: a folder, `kafka://host:port[/topic]` with a `database`, or `http://…` with a `token`.

    With no target, settings come from `MNEMOLOG_LEDGER`, `_DATABASE`, `_SPACE`, `_ACTOR` and `_TOKEN`,
    and the ledger is by default in the user's data folder. It acts as the owner unless given an
    `actor` or a `token`. `timeout` bounds, in seconds, each wait for a lock, the broker or a worker.
    `clock` replaces the database's clock, for tests and simulations. `embedder`, by default
    `MNEMOLOG_EMBEDDER`, is a model's name or folder, an endpoint's URL, an object, or "none".
    `master_key_file`, by default `MNEMOLOG_MASTER_KEY_FILE`, holds the key that wraps the vault.
    `background=False`, or `MNEMOLOG_BACKGROUND=off`, leaves a folder's new memories unjudged until `process`.
    With `create_space=False`, a space that does not exist is `not_found`.
    `MNEMOLOG_DATABASE_FILE` and `_TOKEN_FILE` name files that hold those secrets, and the variables
    `MNEMOLOG_KAFKA_…` turn on TLS and SASL.
    """
    if target is None:
        target = setting("LEDGER") or default_folder()
        database = database or setting("DATABASE")
        space = space or setting("SPACE")
        if actor is None and token is None:
            actor, token = setting("ACTOR"), setting("TOKEN")
    if space is not None:
        checked_label("space", space)
    if actor is not None and token is not None:
        raise Invalid("give an actor or a token, not both: a token says who is acting")

    if os.fspath(target).startswith(("http://", "https://")):
        if actor is not None:
            raise Forbidden("through a server, only a token says who is acting: use that actor's token")
        if clock is not None:
            raise Invalid("a server keeps its own clock")
        from mnemolog.ledger.backends.remote import connect

        remote = connect(os.fspath(target), setting("TOKEN") if token is None else token, space, timeout)
        return Ledger(remote, owns_store=True)

    chosen = embedders.choose(embedder)
    if background is None:
        background = (setting("BACKGROUND") or "on").lower() not in ("off", "0", "false", "no")
    backend = _connect(os.fspath(target), database, timeout, clock, Keyring.load(master_key_file), background)
    backend.embedder = chosen
    try:
        if token is not None:
            store = Store(backend, *credentials.authenticate(backend.database, backend.now, token))
            if space not in (None, store.space_name):
                raise Forbidden(f"the token is not valid in the space {space!r}")
        else:
            store = Store(backend, backend.open_space(space or DEFAULT_SPACE, create=create_space))
            store = store if actor is None else store.as_actor(actor)
    except BaseException:
        backend.close()
        raise
    return Ledger(store, owns_store=True)


def default_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("mnemolog", appauthor=False)


def _connect(
    target: str, database: str | None, timeout: float, clock: Clock | None, keyring: Keyring, background: bool
) -> Backend:
    scheme, is_url, _ = target.partition("://")
    if not is_url:
        return Embedded(
            Path(checked_label("the ledger's folder", target)).expanduser(),
            timeout=timeout,
            clock=clock,
            keyring=keyring,
            background=background,
        )
    if scheme != "kafka":
        raise Invalid(f"a ledger is a folder, kafka://host:port or http://host:port, not {scheme}://")
    if not (database := database or setting("DATABASE")):
        raise Invalid("a cluster also needs its database: pass postgresql://… or set MNEMOLOG_DATABASE")
    try:
        from mnemolog.ledger.backends.cluster import Cluster
    except ImportError:
        raise Unavailable("a cluster needs Mnemolog's extra `cluster`, which is not installed") from None
    return Cluster(target, database, timeout=timeout, clock=clock, keyring=keyring)
