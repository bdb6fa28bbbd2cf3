"""Which rules the exceptions in a read set aside."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.lineage import current_version
from mnemolog.projections.rows import MemoryRow


class Overrides:
    """An exception that awaits a person has not ended, so it still sets its rule aside."""

    def __init__(
        self, snapshot: Snapshot, exceptions: Sequence[MemoryRow], read_scopes: Sequence[str]
    ) -> None:
        # By rule: the newest exception that hides it from this read.
        self.hidden: dict[str, MemoryRow] = {}
        # By exception: the rules that it overrides only in its own, narrower scope.
        self.narrowed: defaultdict[str, list[MemoryRow]] = defaultdict(list)
        # The same, by rule.
        self.narrower: defaultdict[str, list[MemoryRow]] = defaultdict(list)
        self.to_instructions: set[str] = set()

        overridden = snapshot.rows({id for exception in exceptions for id in exception.overrides})
        snapshot.state.memories.load_lines(rule.line for rule in overridden if rule.phase != "live")
        for exception in reversed(exceptions):
            for rule in _rules_of(snapshot, exception):
                if rule.kind == "instruction":
                    self.to_instructions.add(exception.id)
                if not any(scope.startswith(exception.scope) for scope in (*read_scopes, rule.scope)):
                    self.narrowed[exception.id].append(rule)
                    self.narrower[rule.id].append(exception)
                # Of rules that override each other, the newest stands.
                elif self.prevailing(exception) is not rule:
                    self.hidden.setdefault(rule.id, exception)

    def prevailing(self, memory: MemoryRow) -> MemoryRow:
        """The memory itself, or the exception that stands in its place."""
        while memory.id in self.hidden:
            memory = self.hidden[memory.id]
        return memory

    def is_standing(self, memory: MemoryRow) -> bool:
        return memory.kind == "instruction" or memory.id in self.to_instructions


def _rules_of(snapshot: Snapshot, exception: MemoryRow) -> Iterator[MemoryRow]:
    for named in snapshot.rows(exception.overrides):
        rule = named if named.phase == "live" else current_version(snapshot.state, named)
        if rule is None or rule is exception or not snapshot.actor.sees(rule):
            continue
        # A person may have taken the rule over since an agent made its exception.
        if exception.is_endorsed or not rule.is_endorsed:
            yield rule
