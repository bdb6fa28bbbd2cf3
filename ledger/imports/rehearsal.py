"""Learns what the fold would make of some drafts, by applying its own rules to a snapshot, in memory."""

from collections.abc import Sequence
from typing import Any

from mnemolog.events import ids
from mnemolog.events.chain import Outcome
from mnemolog.events.sealing import seal
from mnemolog.events.types import Respelled
from mnemolog.ledger.drafts import Draft, Earlier
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.ledger.spellings import standard
from mnemolog.processors import rules
from mnemolog.processors.rules.lifecycle import apply_deadlines
from mnemolog.processors.state.names import NameStore
from mnemolog.projections.rows import ROOT, ActorRow
from mnemolog.storage.vault import Name, digest_of


class _UnsavedNames(NameStore):
    def flush(self) -> None:
        pass


class Rehearsal:
    """For claims, endings and approvals. The snapshot then shows their effects, and is good for no more."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._state = snapshot, snapshot.state
        self._state.names = _UnsavedNames(snapshot.connection, snapshot.generation)
        self._tokens: dict[Name, str] = {}

    def add_agent(self) -> ActorRow:
        agent = ActorRow(ids.new_id(ids.ACTOR), role="agent", read=(ROOT,), write=(ROOT,))
        self._state.actors.save(agent)
        return agent

    def submit(self, drafts: Sequence[Draft]) -> list[Outcome]:
        """Up to and including the first that would be refused. None is taken for a retry."""
        state, now = self._state, self._snapshot.now
        event_ids = [ids.new_id(draft.id_prefix) for draft in drafts]
        wanted = {
            name for draft in drafts for name in draft.names() if name != draft.request
        } - self._tokens.keys()
        stand_ins = {name: digest_of(self._snapshot.space, name) for name in wanted}
        self._tokens |= stand_ins | self._snapshot.tokens(wanted)
        if state.head.has_old_spellings:
            self._respell(drafts)
        state.names.load([*event_ids, *(self._tokens[name] for name in wanted)])
        state.memories.load_lines(self._tokens[name] for name in wanted if name.kind == "key")
        bounds = self._snapshot.bounds and self._snapshot.bounds.model_dump()
        outcomes: list[Outcome] = []
        for draft, id in zip(drafts, event_ids, strict=True):
            drafted = draft.envelope(id, now, self._snapshot.actor.id, bounds=bounds) | {"request": None}
            envelope = {key: self._resolved(value, outcomes) for key, value in drafted.items()}
            state.position += 1
            outcomes.append(rules.decide(state, seal(envelope, None).event))
            apply_deadlines(state, now)
            if outcomes[-1].refused:
                break
        return outcomes

    def _respell(self, drafts: Sequence[Draft]) -> None:
        """As the first write after an upgrade would, for the subjects and conditions that these name."""
        named = (
            each
            for draft in drafts
            for each in (*draft.fields.get("subjects", ()), draft.fields.get("condition"))
        )
        stored = self._snapshot.tokens(each for each in named if each and standard(each) != each)
        pairs = [(token, self._tokens[standard(typed)]) for typed, token in stored.items()]
        envelope = Draft(Respelled, None, pairs=pairs).envelope(
            ids.new_id(ids.EVENT), self._snapshot.now, ids.OWNER
        )
        rules.decide(self._state, seal(envelope, None).event)

    def stored_version(self, id: str | None) -> str | None:
        """The memory itself if the ledger has it, or else the one that it would replace."""
        while id and self._state.memories[id].position > self._snapshot.position:
            id = self._state.memories[id].supersedes
        return id

    def _resolved(self, value: Any, earlier: Sequence[Outcome]) -> Any:
        if type(value) is Name:
            return self._tokens[value]
        if type(value) is list:
            return [self._resolved(item, earlier) for item in value]
        return earlier[value.index].subject if type(value) is Earlier else value
