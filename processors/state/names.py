"""Who holds each token and each key, so that both go when their last holder does."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.tables import IS_HELD_BY_ALIASES, holdings, retired, uses
from mnemolog.storage.sql import SPACE, Query, RowWriter, among, in_space_unindexed, text_list

# How far back `recent_holders` looks. Outcomes depend on it, so it is part of the format.
RECENT = 16

_USES = RowWriter(uses)
_HOLDINGS = RowWriter(holdings)
_RETIRED = RowWriter(retired)
_USING = sa.select(uses.c.holder).where(uses.c.token == sa.bindparam("token"), uses.c.space == SPACE)
_HOLDERS = Query(_USING)
_ALIASES = Query(_USING.where(sa.text(IS_HELD_BY_ALIASES)))
_HOLDERS_OF_EACH = Query(
    sa.select(uses.c.token, uses.c.holder).where(among(uses.c.token, "tokens"), in_space_unindexed(uses))
)
_RECENT_HOLDERS = Query(_USING.order_by(uses.c.position.desc()).limit(RECENT))
_HELD_BY = Query(
    sa.select(holdings.c.holder, holdings.c.position, holdings.c.event, holdings.c.tokens).where(
        among(holdings.c.holder, "holders"), holdings.c.space == SPACE
    )
)
# One probe a token, however many rows use it.
_STANDING = """SELECT value, coalesce(
    (SELECT 'used' FROM uses WHERE token = value AND space = :space LIMIT 1),
    (SELECT 'retired' FROM retired WHERE token = value AND space = :space)
) FROM """
_STANDING_OF = {
    "sqlite": Query(sa.text(_STANDING + "json_each(:tokens)").bindparams(text_list("tokens"))),
    "postgresql": Query(
        sa.text(_STANDING + "unnest(CAST(:tokens AS text[])) AS value").bindparams(text_list("tokens"))
    ),
}


class NameStore:
    read_only = False

    def __init__(self, connection: Connection, space: int) -> None:
        self._connection = connection
        self._space = space
        self._is_used: dict[str, bool] = {}
        self._is_retired: dict[str, bool] = {}
        self._recent: dict[str, list[str]] = {}
        self._new_uses: list[tuple[str, int, int, str]] = []
        self._new_holdings: list[tuple[str, int, int, str | None, str]] = []
        self._new_retired: list[tuple[str, int]] = []
        self.writes = 0
        # What the vault and the plain-text projections must lose.
        self.retired_tokens: list[str] = []
        self.released_events: dict[str, int] = {}

    def load(self, tokens: Iterable[str]) -> None:
        if missing := {token for token in tokens if token not in self._is_used}:
            for token, standing in self._stored_standing(missing):
                self._is_used[token] = standing == "used"
                self._is_retired[token] = standing == "retired"

    def is_used(self, token: str) -> bool:
        if token not in self._is_used:
            self.load((token,))
        return self._is_used[token]

    def is_retired(self, token: str) -> bool:
        return not self.is_used(token) and self._is_retired[token]

    def holders(self, token: str) -> set[str]:
        if not self.is_used(token):
            return set()
        self.flush()
        return set(_HOLDERS.column(self._connection, space=self._space, token=token))

    def sole_holders(self, tokens: Collection[str]) -> dict[str, str]:
        """Of tokens that have one holder at most."""
        self.flush()
        return dict(_HOLDERS_OF_EACH.rows(self._connection, space=self._space, tokens=tokens))

    def aliases_holding(self, token: str) -> list[str]:
        """Those of its `holders` that are sets of aliases, however many memories have it."""
        self.flush()
        return _ALIASES.column(self._connection, space=self._space, token=token)

    def recent_holders(self, token: str) -> list[str]:
        """The last few to use a token, newest first."""
        if token not in self._recent:
            holders = []
            if self.is_used(token):
                self.flush()
                holders = _RECENT_HOLDERS.column(self._connection, space=self._space, token=token)
            self._recent[token] = holders
        return self._recent[token]

    def payloads_held(self, holders: Collection[str]) -> list[tuple[str, str]]:
        """Each of these, with each later event whose payload it keeps."""
        self.flush()
        rows = _HELD_BY.rows(self._connection, space=self._space, holders=holders)
        return [(holder, event) for holder, _, event, _ in rows if event]

    def use(self, holder: str, position: int, tokens: Iterable[str]) -> None:
        self.writes += 1
        for token in tokens:
            self._is_used[token] = True
            self._new_uses.append((token, self._space, position, holder))
            if token in self._recent:
                self._recent[token] = [holder, *self._recent[token][: RECENT - 1]]

    def forget_order(self) -> None:
        """After uses were added at earlier positions than the latest."""
        self._recent.clear()

    def hold(self, holder: str, position: int, event: str | None, tokens: Collection[str]) -> None:
        """Keep an event's key, and these tokens, until `holder` is released."""
        self.use(holder, position, tokens)
        self._new_holdings.append((holder, self._space, position, event, " ".join(sorted(tokens))))

    def release(
        self, holders: Collection[str], memories: Collection[MemoryRow] = (), *, before: int | None = None
    ) -> list[str]:
        """Give up what these hold, or held before a position, and retire each token left unused.

        Returns the events whose keys must go.
        """
        self.writes += 1
        self.flush()
        dropped = [(token, self._space, m.position, m.id) for m in memories for token in m.tokens()]
        events = {memory.id: memory.position for memory in memories}
        everyone = [*holders, *(memory.id for memory in memories)]
        let_go = []
        for holder, position, event, tokens in _HELD_BY.rows(
            self._connection, space=self._space, holders=everyone
        ):
            if before is not None and position >= before:
                continue
            let_go.append((holder, self._space, position))
            dropped += [(token, self._space, position, holder) for token in tokens.split()]
            if event:
                events[event] = position
        if not self.read_only:
            _USES.delete(self._connection, dropped)
            _HOLDINGS.delete(self._connection, let_go)

        freed = {token for token, *_ in dropped}
        for token in freed:
            self._recent.pop(token, None)
        for token, standing in self._stored_standing(freed):
            if standing != "used":
                self._retire(token)
        self.released_events |= events
        return sorted(events, key=events.__getitem__)

    def retire_unused(self, tokens: Iterable[str]) -> None:
        for token in tokens:
            if not self.is_used(token) and not self._is_retired[token]:
                self._retire(token)

    def _retire(self, token: str) -> None:
        self._is_used[token], self._is_retired[token] = False, True
        self._new_retired.append((token, self._space))
        self.retired_tokens.append(token)

    def _stored_standing(self, tokens: Collection[str]) -> list[tuple[str, str | None]]:
        query = _STANDING_OF[self._connection.dialect.name]
        return query.rows(self._connection, space=self._space, tokens=tokens) if tokens else []

    def flush(self) -> None:
        if self.read_only:
            return
        _USES.insert(self._connection, self._new_uses)
        _HOLDINGS.insert(self._connection, self._new_holdings)
        _RETIRED.insert_missing(self._connection, self._new_retired)
        for written in (self._new_uses, self._new_holdings, self._new_retired):
            written.clear()
