"""Results as Markdown: each target with its verdict, and every store's figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Results = dict[str, Any]
Row = Sequence[str]

_MEASURES = {"write": "One durable write", "bulk": "Bulk load", "search": "Search", "rebuild": "Rebuild"}
# A measure of Mnemolog's, a peer, and the most that it may cost as a multiple of the peer's.
_AGAINST_PEERS = (
    ("write", "mem0", 1 / 3),
    ("write", "LangGraph", 1),
    ("write without vectors", "SQLite, FTS5", 3),
    ("bulk", "mem0", 1 / 25),
    ("bulk without vectors", "SQLite, FTS5", 4),
    ("search", "mem0", 1 / 20),
    ("search", "LangGraph", 1 / 5),
)


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-4 else (seconds * 1e3, "ms")
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def _ratio(what: str, ours: float, against: str, theirs: float, most: float) -> Row:
    target = f"within {most:g}×" if most > 1 else "no slower" if most == 1 else f"{1 / most:.0f}× faster"
    measured = f"{theirs / ours:.2f}× faster" if ours < theirs else f"{ours / theirs:.2f}× the cost"
    verdict = _verdict(ours <= most * theirs)
    return what, duration(ours), f"{against}: {duration(theirs)}", measured, target, verdict


def _peak(what: str, megabytes: float, limit: int) -> Row:
    return what, f"{megabytes:.0f} MB", "", "", f"under {limit} MB", _verdict(megabytes < limit)


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _peers(part: Results) -> Iterator[Row]:
    stores, at = part["stores"], f"at {part['size']:,}"
    ours = stores["Mnemolog"]
    for figure, peer, most in _AGAINST_PEERS:
        measure, _, without = figure.partition(" ")
        if peer in stores:
            what = " ".join(filter(None, (_MEASURES[measure], at, without)))
            yield _ratio(what, ours[figure], peer, stores[peer][measure], most)
    yield _ratio(f"`context` {at}", ours["context"], "`recall`", ours["search"], 2)
    yield _ratio(f"Rebuild {at}", ours["rebuild"], "bulk load", ours["bulk"], 1)


def _large(part: Results) -> Iterator[Row]:
    stores, size = part["stores"], part["size"]
    if peer := stores.get("LangGraph"):
        yield _ratio(f"Search at {size:,}", stores["Mnemolog"]["search"], "LangGraph", peer["search"], 1 / 5)
    yield _peak(f"A server with {size:,} vectors", part["server"], 600)


def _derivatives(part: Results) -> Iterator[Row]:
    few, many = part["sizes"]
    for call in ("correct", "erase"):
        before, after = part[call]
        yield _ratio(f"`{call}`, for each of {many:,} derivatives", after, f"of {few:,}", before, 2)


def _startup(part: Results) -> Iterator[Row]:
    yield _ratio("`mnemolog show ID`", part["show"], "imports alone", part["imports"], 1.5)


def _million(part: Results) -> Iterator[Row]:
    few, many = part["sizes"]
    for call, (before, after) in part["costs"].items():
        yield _ratio(f"`{call}` at {many:,} events", after, f"at {few:,}", before, 2)
    for verb, megabytes in part["peaks"].items():
        yield _peak(f"`{verb}` of {many:,} events", megabytes, 500)


def _stores(part: Results) -> Iterator[Row]:
    for name, store in part["stores"].items():
        times = (duration(store[measure]) if measure in store else "" for measure in _MEASURES)
        found = f"{store['found']:.0%}" if "found" in store else ""
        yield name, store["version"], f"SQLite {store['sqlite']}, {store['journal']}", *times, found


def _table(headings: Row, rows: Iterable[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def markdown(results: Results) -> str:
    targets = {
        "peers": _peers,
        "large": _large,
        "derivatives": _derivatives,
        "million": _million,
        "startup": _startup,
    }
    rows = [row for name, rows_of in targets.items() if name in results for row in rows_of(results[name])]
    machines = "; ".join(sorted({part["machine"] for part in results.values()}))
    sections = [
        f"Measured on {machines}.",
        _table(["What", "Mnemolog", "Against", "Ratio", "Target", "Result"], rows),
    ]
    if part := results.get("peers"):
        headings = [f"At {part['size']:,}", "Version", "Storage", *_MEASURES.values(), "Found"]
        sections.append(_table(headings, _stores(part)))
    return "\n\n".join(sections) + "\n"
