"""A run's figures, as Markdown tables."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator

from chaos.running import Result

_SHOWN = 20
_KINDS = {
    "remember": "Lone writes",
    "correct": "Corrections",
    "erase": "Erasures",
    "batch": "Writes in batches",
}


def lines(result: Result) -> Iterator[str]:
    yield f"\n{result.setting}\n"
    yield from _writes(result)
    yield ""
    yield from _faults(result)
    answered = sum(read.code is None for read in result.history.reads)
    accepted, faults = result.history.accepted, len(result.faults)
    yield f"\n{accepted:,} writes were accepted and {answered:,} reads answered, through {faults} faults."
    accepted_calls = [write.call for write in result.history.writes.values() if write.acceptance]
    moves = sum(bool(item.outdates) for call in accepted_calls for item in call.items)
    yield f"{moves:,} of them outdated a plain note, which the stream processors had to find."
    for rule, detail in result.violations[:_SHOWN]:
        yield f"VIOLATION {rule}: {detail}"
    broken = Counter(violation.rule for violation in result.violations)
    yield f"FAILED: {dict(broken)}" if broken else "The checker found nothing wrong."


def _writes(result: Result) -> Iterator[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for write in result.history.writes.values():
        count = counts[write.call.kind]
        count["calls"] += 1
        count[write.fate] += write.call.writes
        count["retried"] += write.call.writes if write.was_unknown else 0
    yield "| | Calls | Accepted | Refused | Erased by the time of the retry | Of these, unknown at first |"
    yield "|---|---|---|---|---|---|"
    for kind, title in _KINDS.items():
        cells = (
            f"{counts[kind][column]:,}" for column in ("calls", "accepted", "refused", "erased", "retried")
        )
        yield f"| {title} | {' | '.join(cells)} |"


def _faults(result: Result) -> Iterator[str]:
    seconds = defaultdict(list)
    for fault in result.faults:
        seconds[fault.kind].append(fault.resume_seconds)
    yield "| Fault | Times | Writes resumed in: median | Longest |"
    yield "|---|---|---|---|"
    for kind, times in sorted(seconds.items()):
        yield f"| {kind} | {len(times)} | {statistics.median(times):.1f} s | {max(times):.1f} s |"
