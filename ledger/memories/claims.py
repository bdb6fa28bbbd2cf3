"""Turns a record into the draft of an assertion or a correction."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from mnemolog.events.errors import Invalid
from mnemolog.events.types import Asserted, ClaimPayload, Corrected
from mnemolog.ledger.drafts import Draft, Earlier, checked_id, name, names, optional_name, scope_names
from mnemolog.ledger.inputs import micros
from mnemolog.ledger.memories.fields import DETAILS, SEALED, Record
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.storage.vault import Name

References = Mapping[str, Earlier | str]

_BLANK: tuple[object, ...] = (None, "", [], {})


def draft_claim(
    record: Record,
    refs: References | None = None,
    *,
    corrects: str | None = None,
    merges: Sequence[str] = (),
    reason: str | None = None,
    propose: bool = False,
) -> Draft:
    """`refs` says what the labels of earlier records in a batch stand for."""
    valid_from, valid_until = micros(record.valid_from), micros(record.valid_until)
    if valid_from is not None and valid_until is not None and valid_until <= valid_from:
        raise Invalid("valid_until must be later than valid_from")
    if record.kind == "evidence" and record.source is None:
        raise Invalid("evidence needs a source, such as ci:run-991 or a URL")

    def cite(labels: Sequence[str] | None) -> list[Earlier | str] | None:
        return [(refs or {}).get(label) or checked_id(label) for label in labels] if labels else None

    scope = record.scope or ""
    stated = {field: value for field in SEALED if (value := getattr(record, field)) not in _BLANK}
    typed = ClaimPayload(**stated, reason=reason)
    draft = Draft(
        Asserted,
        typed,
        kind=record.kind or "report",
        scope=scope_names(scope) or None,
        text=name("text", f"{scope}\0{record.text.strip()}"),
        key=record.key and name("key", f"{scope}\0{record.key}"),
        source=optional_name("source", record.source),
        session=optional_name("session", record.session),
        condition=optional_name("condition", record.end_condition),
        subjects=names("subject", record.subjects),
        tags=names("tag", record.tags),
        details=_details(stated) or None,
        derived_from=cite(record.derived_from),
        overrides=cite(record.overrides),
        merges=cite(merges),
        decision=record.decision and checked_id(record.decision),
        observed_at=micros(record.observed_at),
        valid_from=valid_from,
        valid_until=valid_until,
        review_after=micros(record.review_after),
        proposed=propose or None,
    )
    if corrects:
        draft.event, draft.fields = Corrected, {"target": corrects, **draft.fields}
    return draft


def _details(stated: Mapping[str, Any]) -> list[Name]:
    quote = [name("quote", stated["quote"])] if "quote" in stated else []
    return quote + [
        Name(field, orjson.dumps(stated[field], option=orjson.OPT_SORT_KEYS).decode())
        for field in DETAILS
        if field in stated
    ]


def check_quote(snapshot: Snapshot, record: Record, earlier: Mapping[str, Record] | None = None) -> None:
    """The rules read no text, so the writer checks this. A memory's text never changes."""
    if record.quote is None:
        return
    earlier = earlier or {}
    labels = record.derived_from or ()
    stored = [snapshot.require_surviving(snapshot.memory(id)) for id in labels if id not in earlier]
    texts = [earlier[label].text for label in labels if label in earlier]
    texts += [memory.text or "" for memory in present(snapshot, stored)]
    if not any(record.quote in text for text in texts):
        raise Invalid("quote does not occur, word for word, in any memory in derived_from")
