"""The selectors that an erasure and a legal hold share."""

from collections.abc import Sequence
from dataclasses import dataclass

from mnemolog.ledger.drafts import checked_id, name, optional_name, scope_names
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection, subjects
from mnemolog.storage.vault import Name


@dataclass(frozen=True, slots=True)
class Selectors:
    ids: Sequence[str] | None = None
    subject: str | None = None
    source: str | None = None
    scope: str | None = None
    tag: str | None = None
    session: str | None = None

    @property
    def using(self) -> list[Name]:
        labels = {"source": self.source, "tag": self.tag, "session": self.session}
        return [name(kind, text) for kind, text in labels.items() if text] + scope_names(self.scope)[-1:]

    @property
    def checked_ids(self) -> list[str] | None:
        return None if self.ids is None else [checked_id(id) for id in self.ids]

    @property
    def subject_name(self) -> Name | None:
        return optional_name("subject", self.subject)

    def match(self, snapshot: Snapshot, among: Sequence[str] | None = None) -> list[str]:
        """What an erasure would match now, whatever the reader's grants."""
        selection.check_named(snapshot.state, snapshot.actor, self.checked_ids or ())
        state, tokens = snapshot.state, snapshot.tokens(self.using)
        names = snapshot.subject_tokens([self.subject]) if self.subject else []
        if len(tokens) < len(self.using) or (self.subject and not names):
            return []  # A name with no token is one that nothing uses.
        names = subjects.known_to(state, snapshot.actor, names)
        return selection.surviving(
            state, selection.matching(state, self.ids, names, [*tokens.values()], among)
        )
