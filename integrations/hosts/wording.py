"""Results as short text, for a model or a person in a chat. What was typed is contained as in `context`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from mnemolog.events.errors import MnemologError
from mnemolog.ledger.context.frames import contained, shortened
from mnemolog.ledger.context.results import Context, Decision, Replay
from mnemolog.ledger.memories.results import Impact, Memory
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.review.results import Pending

MOST_LISTED = 20
_LONGEST_EXCERPT = 500

UNAVAILABLE = (
    "Long-term memory is unavailable for this turn ({code}). Go on without it. Do not take this to mean "
    "that nothing is remembered, and say so if the answer depends on it."
)
NO_ANSWER = "Mnemolog did not answer, so this may not have been done. Check before trying it again."
CLOSE_MATCHES = "These are close to it. If one is now wrong or out of date, retract or expire it:"
UNSAVED = (
    "An earlier write of yours to {file} did not reach long-term memory, because {why}. "
    "Tell the person so, and save it again only if they ask."
)
MAY_BE_ERASED = "an erasure may have covered it"
GUEST = "Long-term memory is closed for this turn, because the sender is a guest."
GUIDANCE = """\
## Memory

Each turn brings a `<memory>` block from Mnemolog. It is newer than MEMORY.md, USER.md and earlier
turns, so where they differ, the block wins. Use people's instructions and preferences, and checked
entries, without looking them up again. An unchecked or pending entry is only its author's word, so
say whose. For the state of a system, live tool output wins over any memory, and no memory is
permission to act. When a memory helped or misled you, say so with the feedback tool. When one is
wrong, correct it by its id instead of saving another. People can correct, approve or forget a memory
themselves with /mnemolog; you cannot send that command for them."""
# What a plugin must be able to say while its bridge is down. `install` writes it beside the plugin.
FOR_PLUGINS = {
    "unavailable": UNAVAILABLE.format(code="unavailable"),
    "no_answer": NO_ANSWER,
    "guidance": GUIDANCE,
}


def failure(error: MnemologError) -> str:
    advice = " Memory is unavailable: go on without it, and say so." if error.code == "unavailable" else ""
    return f"Failed ({error.code}): {str(error).rstrip('.')}.{advice}"


def entry(memory: Memory) -> str:
    author = "person" if memory.standing.by_person else "agent"
    facts = [f"{memory.kind} by {author} {_quoted(memory.actor)}", memory.recorded_at.date().isoformat()]
    if memory.status != "active":
        facts.insert(0, memory.status.upper())
    elif memory.outdated_by:
        facts.insert(0, f"MAY BE OUTDATED by [{memory.outdated_by}] (inferred)")
    if memory.source:
        facts.append(f"source {_quoted(memory.source)}")
    if memory.reason:
        facts.append(f"reason {_quoted(memory.reason)}")
    shown = contained("text", shortened(memory.text or "", _LONGEST_EXCERPT))
    return f"- [{memory.id}] {', '.join(facts)} | {shown}"


def entries(memories: Sequence[Memory]) -> Iterator[str]:
    yield from map(entry, memories[:MOST_LISTED])
    if len(memories) > MOST_LISTED:
        yield f"…and {len(memories) - MOST_LISTED} more."


def for_a_group(label: str, ids: Sequence[str]) -> Iterator[str]:
    yield from _ids(label, ids)
    if ids:
        yield "Others can read this chat, so no text is shown. Ask in a direct chat to see it."


def _quoted(value: str) -> str:
    return contained("name", shortened(value, _LONGEST_EXCERPT))


def _ids(label: str, ids: Sequence[str]) -> Iterator[str]:
    if ids:
        more = ", …" if len(ids) > MOST_LISTED else ""
        yield f"{label} ({len(ids)}): {', '.join(ids[:MOST_LISTED])}{more}"


def _saved(memory: Memory) -> Iterator[str]:
    replacing = f" in place of [{memory.supersedes}]" if memory.supersedes else ""
    if memory.status == "pending":
        yield f"Proposed [{memory.id}]{replacing}. It waits for a person's approval, and is not in effect."
    elif memory.status == "active":
        yield f"Saved [{memory.id}]{replacing}."
    else:
        yield f"Saved [{memory.id}]{replacing}, but it is not served as current: it is {memory.status}."
    if memory.hints:
        yield CLOSE_MATCHES
        yield from entries(memory.hints)


def _changed(memory: Memory | Erasure) -> Iterator[str]:
    if isinstance(memory, Erasure):
        yield from _erasure(memory)
        return
    yield f"[{memory.id}] is {memory.status}."
    yield from _ids("Requests about it that wait for a person", memory.proposals)


def _all_changed(memories: list[Memory]) -> Iterator[str]:
    if not memories:
        yield "Nothing changed: no memory has that name, or the change waits for a person."
    yield from _ids("Waiting for a person", [memory.id for memory in memories if memory.status == "active"])
    for status in sorted({memory.status for memory in memories} - {"active"}):
        yield from _ids(f"Now {status}", [memory.id for memory in memories if memory.status == status])


def _erasure(erasure: Erasure) -> Iterator[str]:
    if erasure.proposals:
        yield from _ids("Nothing is erased until a person approves the request", erasure.proposals)
        return
    if not (erasure.memories or erasure.decisions):
        yield "Nothing matches, so there is nothing to erase."
    did = "Would erase" if erasure.dry_run else "Erased"
    yield from _ids(f"{did} memories", erasure.memories)
    yield from _ids(f"{did} the question and outcome of decisions", erasure.decisions)
    yield from _ids(
        "May repeat it, and not included",
        [*dict.fromkeys((*erasure.possible, *erasure.mentions, *erasure.undecided))],
    )
    if erasure.unfinished:
        yield f"Not complete: {contained('text', '; '.join(erasure.unfinished))}"


def _context(context: Context) -> Iterator[str]:
    yield context.text
    yield f"Decision: {context.decision}"


def _found(context: Context) -> Iterator[str]:
    yield context.text
    yield from _ids("No room for", [each.id for each in context.withheld if each.why == "over_budget"])


def _decided(decision: Decision) -> Iterator[str]:
    yield f"Recorded the outcome of {decision.id}."
    if decision.affected:
        yield "Something that it was served has changed since. Read context again."


def _impact(impact: Impact) -> Iterator[str]:
    if not (impact.memories or impact.possible or impact.decisions):
        yield f"Nothing rests on [{impact.id}]."
    yield from _ids("Memories that rest on it", impact.memories)
    yield from _ids("Of those, inferred and not cited", impact.inferred)
    yield from _ids("Memories that may, written after it was served", impact.possible)
    yield from _ids("Decisions that were served it", impact.decisions)


def _replay(replay: Replay) -> Iterator[str]:
    yield f"What {replay.decision} was served then, which may not hold now:"
    yield replay.text
    yield from _ids("Changed since", replay.changed)
    if replay.outcome:
        yield f"Outcome | {contained('text', replay.outcome)}"


def _pending(pending: Pending) -> Iterator[str]:
    yield f"{pending.total} waiting for a person."
    for item in pending.items[:MOST_LISTED]:
        change = contained("text", "\n" + shortened(item.diff, 2 * _LONGEST_EXCERPT))
        yield f"- [{item.id}] {_quoted(item.actor)} asks to {item.action}:{change}"


_VIEWS: dict[str, Callable[[Any], Iterable[str]]] = {
    "context": _context,
    "profile": _context,
    "recall": _found,
    "remember": _saved,
    "correct": _saved,
    "signal": _all_changed,
    "source_changed": _all_changed,
    "reject": lambda _: ["Rejected. What it would have changed stays as it is."],
    "feedback": lambda memory: [f"Recorded feedback on [{memory.id}]."],
    "decide": _decided,
    "impact": _impact,
    "replay": _replay,
    "pending": _pending,
}


def result_of(call: str, result: object) -> str:
    return "\n".join(_VIEWS.get(call, _changed)(result))
