"""Tools other than a search that show a memory's text. What they show is on record first."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mnemolog.events.types import AsIs
from mnemolog.integrations.hosts import wording
from mnemolog.ledger.review.results import ReviewQueue

TOOLS = ("history", "review_queue", "pending", "replay")

# Records a read of these versions under a query, and returns the lines that a replay will give.
Show = Callable[[str, Sequence[str], AsIs], str]

# Typed text cannot pass for this.
_ENTRY = re.compile(r"(?m)^- \[(m_[0-9a-f]{16})\]")
_MOST_FLAGGED = 100


def text_of(tool: str, result: Any, show: Show) -> str:
    """A query has ids and never text, since erasing a memory would not reach a copy there."""
    match tool:
        case "history":
            ids = [version.id for version in result[-wording.MOST_LISTED :]]
            return show(f"history {ids[-1]}", ids, "excerpts")
        case "review_queue":
            return "\n".join(_review_queue(result, show))
        case "replay":
            show(f"replay {result.decision}", _ENTRY.findall(result.text), "excerpts")
        case "pending":
            items = result.items[: wording.MOST_LISTED]
            show("pending", [m.id for item in items for m in (item.memory, *item.targets) if m], "excerpts")
    return wording.result_of(tool, result)


def _review_queue(queue: ReviewQueue, show: Show) -> Iterator[str]:
    yield f"{queue.total} in doubt."
    listed: list[str] = []
    for group in queue.groups:
        room = min(wording.MOST_LISTED, _MOST_FLAGGED - len(listed))
        if ids := [item.memory.id for item in group.items[:room]]:
            about = f" [{group.origin.id}]" if group.origin else ""
            now = f", now [{group.replacement.id}]" if group.replacement else ""
            yield f"Because of {group.cause}{about}{now} ({group.count}): {', '.join(ids)}"
            listed += ids
    if listed:
        yield show("review_queue", listed, "excerpts")
