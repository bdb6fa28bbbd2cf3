"""Retention: how long text is kept, by scope and kind."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from mnemolog.events.types import Kind, RetentionDue, RetentionSet, ScopePayload
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, scope_names
from mnemolog.ledger.inputs import Label, ScopePath
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy import erasure_report
from mnemolog.ledger.privacy.results import Retention, RetentionRule
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.retention import plan as plan_retention
from mnemolog.projections.rows import RetentionRow

RetainedKind = Literal[Kind, "decision"]
Days = Annotated[float, Field(gt=0, le=365_000, allow_inf_nan=False, strict=True)]

_DAY = 86_400 * 1_000_000


@operation(needs="owner", writes=True)
def set_retention(
    store: Store,
    kind: RetainedKind,
    days: Days,
    *,
    scope: ScopePath | None = None,
    derived: Literal["keep", "review", "erase"] = "keep",
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Retention:
    """Erase a kind of memory, or decisions' text, once it is more than `days` old.

    The nearest scope's rule applies, and `derived` says what becomes of derivatives. This returns
    what is overdue, and erases nothing: the timer does that in an hour, or `apply_retention` now.
    """
    keep_for = max(1, round(days * _DAY))
    if not dry_run:
        typed = ScopePayload(scope=scope or None)
        draft = Draft(
            RetentionSet, typed, scope=scope_names(scope), kind=kind, keep_for=keep_for, derived=derived
        )
        store.write(draft.identify(store.actor, request_id))
    with store.read() as snapshot:
        rules = dict(snapshot.state.retention.current)
        if dry_run and (known := snapshot.scope(scope)).is_complete:
            rules[known.path + kind] = RetentionRow(known.path + kind, 0, known.path, kind, keep_for, derived)
        return _preview(snapshot, list(rules.values()))


@operation(needs="owner", writes=True)
def remove_retention(
    store: Store, kind: RetainedKind, *, scope: ScopePath | None = None, request_id: Label | None = None
) -> Retention:
    """Remove a scope's own rule for a kind."""
    draft = Draft(RetentionSet, None, scope=scope_names(scope), kind=kind)
    store.write(draft.identify(store.actor, request_id))
    return retention(store)


@operation(needs="owner")
def retention(store: Store) -> Retention:
    """The retention rules, and what they would erase now."""
    with store.read() as snapshot:
        return _preview(snapshot, snapshot.state.retention.oldest_first())


@operation(needs="owner", writes=True)
def apply_retention(store: Store, *, request_id: Label | None = None) -> Retention:
    """Erase what is overdue now, without waiting for the hourly timer."""
    planned = retention(store)
    id = store.write(Draft(RetentionDue, None).identify(store.actor, request_id)).subject
    if id is None:
        nothing = {"memories": [], "decisions": [], "why": {}, "complete": True, "dry_run": False}
        nothing |= {"unfinished": [], "waiting_for": []}
        return planned.model_copy(
            update={"erasure": planned.erasure.model_copy(update=nothing), "flagged": []}
        )
    done = store.finish_erasure(id).model_copy(update={"sessions": planned.erasure.sessions})
    return planned.model_copy(update={"erasure": done})


def _preview(snapshot: Snapshot, rules: list[RetentionRow]) -> Retention:
    snapshot = snapshot.as_stored()
    plan = plan_retention(snapshot.state, rules)
    going = set(plan.reached.memories)
    flagged = [
        m.id for m in snapshot.state.memories.descendants(plan.to_review) if m.is_open and m not in going
    ]
    why = dict.fromkeys(plan.overdue, "is older than its retention")
    stored = snapshot.state.retention.oldest_first()
    scopes = snapshot.payloads(rule.position for rule in stored)
    return Retention(
        rules=[
            RetentionRule.model_validate(
                {
                    "scope": scopes.at(rule.position, ScopePayload).scope,
                    "kind": rule.kind,
                    "days": rule.keep_for / _DAY,
                    "derived": rule.derived,
                }
            )
            for rule in stored
        ],
        erasure=erasure_report.preview(snapshot, plan.reached, why).model_copy(
            update={"held_by": list(plan.held)}
        ),
        flagged=flagged,
        held={hold: sorted(ids) for hold, ids in plan.held.items()},
    )
