"""Whom some decisions were made for: by scope, by subject, and as a spreadsheet."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence

from mnemolog.events.text import as_meant, normalized
from mnemolog.events.times import from_micros
from mnemolog.events.types import ReadPayload
from mnemolog.ledger.cells import guarded
from mnemolog.ledger.memories.results import Audience, Impact
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import history

_COLUMNS = ("by", "name", "decisions", "possible_decisions", "first_at", "last_at", "decision_ids")


class _Groups:
    def __init__(self) -> None:
        self.names: dict[str | None, str | None] = {}
        self.members: defaultdict[str | None, set[str]] = defaultdict(set)

    def add(self, key: str | None, name: str | None, decision: str) -> None:
        self.names.setdefault(key, name)
        self.members[key].add(decision)


def audiences(
    snapshot: Snapshot, sure: Sequence[str], possible: Sequence[str]
) -> tuple[list[Audience], list[Audience]]:
    """By scope, and by subject. The caller has checked access to the decisions."""
    ids, is_sure = [*sure, *possible], set(sure).__contains__
    reads = history.positions_of_reads(snapshot.connection, snapshot.generation, ids) if ids else []
    payloads = snapshot.payloads(position for _, position in reads)
    scopes, subjects = _Groups(), _Groups()
    for id, position in reads:
        asked = payloads.at(position, ReadPayload)
        for scope in [asked.narrowed_to] if asked.narrowed_to else asked.every_scope:
            scopes.add(normalized(scope), scope, id)
        for subject in asked.subjects or ():
            subjects.add(as_meant(subject), subject, id)

    def described(name: str | None, members: set[str]) -> Audience:
        rows = sorted((snapshot.state.decisions[id] for id in members), key=lambda row: row.position)
        return Audience(
            name=name,
            decisions=[row.id for row in rows if is_sure(row.id)],
            possible_decisions=[row.id for row in rows if not is_sure(row.id)],
            first_at=from_micros(rows[0].at),
            last_at=from_micros(rows[-1].at),
        )

    def listed(groups: _Groups) -> list[Audience]:
        for id in set(ids).difference(*groups.members.values()):
            groups.add(None, None, id)
        found = (described(groups.names[key], members) for key, members in groups.members.items())
        return sorted(found, key=lambda each: (each.name is None, -len(each.decisions), each.name))

    return listed(scopes), listed(subjects)


def as_csv(impact: Impact) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for by, groups in (("scope", impact.by_scope), ("subject", impact.by_subject)):
        for each in groups:
            counts = len(each.decisions), len(each.possible_decisions)
            times = (f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in (each.first_at, each.last_at))
            ids = " ".join((*each.decisions, *each.possible_decisions))
            writer.writerow((by, guarded(each.name or ""), *counts, *times, ids))
    return text.getvalue()
