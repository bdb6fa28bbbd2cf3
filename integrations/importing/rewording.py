"""Before a path is imported again, finds the entries with no id that reword what has gone from it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from mnemolog.integrations.importing.likeness import Wording, pair_up
from mnemolog.integrations.importing.preparing import Prepared
from mnemolog.integrations.importing.source import Source
from mnemolog.integrations.importing.staging import Staging
from mnemolog.integrations.importing.vanished import Vanished
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.inputs import micros
from mnemolog.ledger.memories.results import Memory

# They are compared in memory.
MOST_COMPARED = 20_000


def link_rewordings(ledger: Ledger, source: Source, staging: Staging, vanished: Vanished) -> None:
    if vanished.store is None or not vanished.can_compare or not staging.has_unnamed:
        return
    new: dict[int, Prepared] = {}
    for entries in staging.origins():
        traced = ledger.imported_as(vanished.store, [origin for _, origin in entries])
        vanished.saw(traced.memories)
        for at, (turn, _) in enumerate(entries):
            if traced.memories[at] is not None:
                continue
            prepared = staging.at_turn(turn)
            if not prepared.is_unnamed:
                vanished.saw([prepared.provenance.get("copy_of")])
                continue
            if at in traced.displaced:
                staging.describe(turn, starts_afresh=True)
            if len(new) <= MOST_COMPARED:
                new[turn] = prepared
    gone: list[Memory] = []
    for memories in vanished.unseen(ledger) if new else ():
        if len(gone := gone + [each for each in memories if not each.key]) > MOST_COMPARED:
            break
    if gone and max(len(gone), len(new)) > MOST_COMPARED:
        source.note(f"Over {MOST_COMPARED:,} entries are new or gone, so none was taken for a rewording.")
    elif gone:
        are_passages = any(each.provenance.get("is_passage") for each in new.values())
        wordings = [_wording(each.record, each.body, each.own_heading) for each in new.values()]
        old = [_wording(vars(m), None, str(m.metadata.get("heading"))) for m in gone]
        pairs = pair_up(old, wordings, are_passages=are_passages)
        for at, turn in enumerate(new):
            if at in pairs:
                staging.describe(turn, rewords=gone[pairs[at]].id)


def _wording(fields: Mapping[str, Any], body: str | None, heading: str | None) -> Wording:
    """A line of another day, person or file is another line, however alike."""
    observed = fields.get("observed_at")
    setting = (
        *(fields.get(name) or None for name in ("scope", "source", "session")),
        frozenset(fields.get("subjects") or ()),
        micros(datetime.fromisoformat(observed) if isinstance(observed, str) else observed),
    )
    return Wording(setting, fields["text"], body, heading)
