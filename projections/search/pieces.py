"""Cuts a long text into pieces, between sentences where it can."""

import re

Span = tuple[int, int]

# An embedding model reads about this much. A longer text is also embedded, and may be served, piece by piece.
LONG_TEXT = 1000
_SHORTEST_PIECE, _LONGEST_SENTENCE, _MOST_PIECES = 20, 300, 500
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]?\s|[。！？\n]")
_BREAKS = (re.compile(f"(?s).*(?:{_SENTENCE_END.pattern})"), re.compile(r"(?s).*\s"))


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
    """A piece is one sentence, which would be lost in the mean of several, unless that makes too many."""
    if len(text) <= LONG_TEXT:
        return []
    shortest, spans, start = max(_SHORTEST_PIECE, len(text) // _MOST_PIECES), [], 0
    while start < len(text):
        found = _SENTENCE_END.search(text, start + shortest)
        end = found.end() if found else len(text)
        spans += [(start + a, start + b) for a, b in pieces(text[start:end], shortest + _LONGEST_SENTENCE)]
        start = end
    return spans
