"""Results as Markdown: each target with its verdict, and every store's figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Results = dict[str, Any]
Row = Sequence[str]

_MEASURES = {"write": "One durable write", "bulk": "Bulk load", "search": "Search", "rebuild": "Rebuild"}
# A measure of Mnemolog's, a peer, and the most that it may cost as a multiple of the peer's.
_AGAINST_PEERS = (
    ("write", "mem0", 1 / 3),
    ("write", "LangGraph", 0.75),
    ("write", "SQLite, FTS5", 2),
    ("bulk", "mem0", 1 / 25),
    ("bulk", "SQLite, FTS5", 4),
    ("search", "mem0", 1 / 20),
    ("search", "LangGraph", 1 / 5),
)
# A call among many users, and the most that it may cost as a multiple of the same among a tenth as many.
_AMONG_USERS = {
    "search": ("One user's `recall`", 1.5),
    "context": ("One user's `context`", 1.5),
    "page": ("One user's `page`", 1.5),
    "profile": ("One user's `profile`", 1.5),
    "write": ("One user's write", 1.5),
    "judge": ("Judging that write", 1.5),
    "erase one": ("Erasing one memory", 2),
    "preview": ("Previewing a subject's erasure", 2),
    "erase subject": ("Erasing a subject", 2),
}


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-4 else (seconds * 1e3, "ms")
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def _ratio(what: str, ours: float, against: str, theirs: float, most: float) -> Row:
    target = f"within {most:g}×" if most > 1 else "no slower" if most == 1 else f"{1 / most:.3g}× faster"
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
    for measure, peer, most in _AGAINST_PEERS:
        if peer in stores:
            yield _ratio(f"{_MEASURES[measure]} {at}", ours[measure], peer, stores[peer][measure], most)
    yield _ratio(f"`context` {at}", ours["context"], "`recall`", ours["search"], 2)
    yield _ratio(f"Rebuild {at}", ours["rebuild"], "bulk load", ours["bulk"], 1)


def _users(part: Results) -> Iterator[Row]:
    few, many = part["sizes"]
    for call, (what, most) in _AMONG_USERS.items():
        before, after = part["stores"]["Mnemolog"][call]
        yield _ratio(f"{what}, among {many:,} users", after, f"among {few:,}", before, most)


def _turns(part: Results) -> Iterator[Row]:
    (few, many), (before, after) = part["proposals"]
    yield _ratio(f"`context` beside {many:,} proposals", after, f"beside {few:,}", before, 1.5)
    (early, late), (before, after) = part["session"]
    yield _ratio(f"Turn {late} of a session", after, f"turn {early}", before, 1.3)
    kilobytes = part["bytes"] / 1000
    yield "Stored for one `context`", f"{kilobytes:.1f} kB", "", "", "under 3 kB", _verdict(kilobytes < 3)
    for streams, share in part["streams"].items():
        used = f"{share:.1%} of a core"
        yield f"{streams} idle event streams", used, "", "", "under 2%", _verdict(share < 0.02)


def _peers_among_users(part: Results) -> Iterator[Row]:
    for name, store in part["stores"].items():
        if name != "Mnemolog":
            yield name, *map(duration, (*store["search"], *store["write"])), f"{store['found']:.0%}"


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


def markdown(results: Results, *, with_targets: bool = True) -> str:
    targets = {
        "peers": _peers,
        "users": _users,
        "turns": _turns,
        "large": _large,
        "derivatives": _derivatives,
        "million": _million,
        "startup": _startup,
    }
    rows = [row for name, rows_of in targets.items() if name in results for row in rows_of(results[name])]
    machines = "; ".join(sorted({part["machine"] for part in results.values()}))
    columns = ["What", "Mnemolog", "Against", "Ratio", *(["Target", "Result"] if with_targets else [])]
    sections = [f"Measured on {machines}.", _table(columns, (row[: len(columns)] for row in rows))]
    if part := results.get("peers"):
        headings = [
            f"At {part['size']:,}, median of {part['rounds']}",
            "Version",
            "Storage",
            *_MEASURES.values(),
            "Found",
        ]
        sections.append(_table(headings, _stores(part)))
    if part := results.get("users"):
        calls = (f"{call} among {users:,}" for call in ("Search", "Write") for users in part["sizes"])
        sections.append(_table(["One user, in the other stores", *calls, "Found"], _peers_among_users(part)))
        sections.append(f"Among those users, Mnemolog found {part['stores']['Mnemolog']['found']:.0%}.")
    return "\n\n".join(sections) + "\n"
