"""The comparison as an SVG bar chart. Each panel has a linear scale of its own, from zero."""

from collections.abc import Iterator

from benchmarks.report import Results, duration

_PANELS = (
    ("peers", "write", "One durable write"),
    ("peers", "bulk", "Bulk load, for each memory"),
    ("peers", "search", "Search"),
    ("large", "search", "Search"),
)
_MARGIN, _LABELS, _BARS, _VALUES, _ROW = 16, 120, 210, 84, 22
_PANEL_WIDTH = _LABELS + _BARS + _VALUES
_OURS, _THEIRS = "#1f6feb", "#9aa4af"


def svg(results: Results) -> str:
    panels = [
        (
            f"{title}, at {results[part]['size']:,}",
            {name: store[measure] for name, store in results[part]["stores"].items() if measure in store},
        )
        for part, measure, title in _PANELS
        if part in results
    ]
    if users := results.get("users"):
        panels += [
            (
                f"One user's search, among {size:,} users",
                {name: store["search"][which] for name, store in users["stores"].items()},
            )
            for which, size in enumerate(users["sizes"])
        ]
    shapes, top = [], _MARGIN
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for column, (title, bars) in enumerate(pair):
            shapes += _panel(title, bars, _MARGIN + column * _PANEL_WIDTH, top)
        top += _ROW * (2 + max(len(bars) for _, bars in pair))
    size = f'width="{2 * (_MARGIN + _PANEL_WIDTH)}" height="{top + _ROW}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" role="img">',
        "<title>Time taken by Mnemolog and by other stores</title>",
        f'<rect {size} fill="white"/>',
        *shapes,
        f'<text x="{_MARGIN}" y="{top + 6}" fill="#57606a">Shorter is better.</text>',
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _panel(title: str, bars: dict[str, float], left: int, top: int) -> Iterator[str]:
    yield f'<text x="{left}" y="{top + 12}" font-weight="bold">{title}</text>'
    start = left + _LABELS
    for row, (name, seconds) in enumerate(bars.items(), 1):
        y, length = top + row * _ROW, max(1, round(_BARS * seconds / max(bars.values())))
        colour = _OURS if name == "Mnemolog" else _THEIRS
        yield f'<text x="{left}" y="{y + 12}">{name}</text>'
        yield f'<rect x="{start}" y="{y}" width="{length}" height="15" fill="{colour}"/>'
        yield f'<text x="{start + length + 6}" y="{y + 12}">{duration(seconds)}</text>'
