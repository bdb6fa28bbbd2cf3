"""Cuts a long text into pieces, between sentences where it can."""

import re

Span = tuple[int, int]

# An embedding model reads about this much. A longer text is also embedded, and may be served, piece by piece.
LONG_TEXT = 1000
# One sentence among many is lost in their mean, so a piece is a sentence or two.
_PIECE, _MOST_PIECES = 160, 500
_BREAKS = (re.compile(r"(?s).*(?:[.!?][\"'”’)]?\s|[。！？\n])"), re.compile(r"(?s).*\s"))


def pieces(text: str, longest: int) -> list[Span]:
    """They cover all but the space between them."""
    spans, start = [], 0
    while start < len(text):
        end = min(start + longest, len(text))
        if end < len(text):
            breaks = (pattern.match(text, start + longest // 8, end) for pattern in _BREAKS)
            end = next((found.end() for found in breaks if found), end)
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        start = end
    return spans


def searched_pieces(text: str) -> list[Span]:
    return pieces(text, max(_PIECE, len(text) // _MOST_PIECES)) if len(text) > LONG_TEXT else []
