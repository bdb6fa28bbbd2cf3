"""Splits one of Hermes's two memory files, whose entries are separated by a line that holds only §."""

from mnemolog.integrations.importing.readers.markdown import (
    Entry,
    Split,
    is_heading,
    lines_of,
    split_markdown,
)

# Hermes writes no entry longer than its limit for a whole file.
_LONGEST_ENTRY = 2200


def split_hermes(text: str, *, has_one_entry: bool = False) -> Split:
    """People also write these files as Markdown, and Hermes then appends its entries to that."""
    lines = lines_of(text)
    borders = [at for at, line in enumerate(lines) if line.strip() == "§"]
    if not (borders or has_one_entry):
        return split_markdown(text)
    split = Split()
    for before, after in zip([-1, *borders], [*borders, len(lines)], strict=True):
        filled = [at for at in range(before + 1, after) if lines[at].strip()]
        if not filled:
            continue
        own = lines[filled[0] : filled[-1] + 1]
        body = "\n".join(own).strip()
        if len(body) > _LONGEST_ENTRY or (is_heading(own[0]) and sum(map(is_heading, own)) > 1):
            document = split_markdown(body, first_line=filled[0] + 1)
            split.entries += document.entries
            split.omitted += document.omitted
        else:
            split.entries.append(Entry(body, filled[0] + 1, filled[-1] + 1))
    return split


def is_one_entry(text: str) -> bool:
    """Of a file with no §, which Hermes writes only with a second entry. A person's has more structure."""
    lines = lines_of(text.strip())
    return (
        lines[0][:1].isalnum()
        and not lines[0][0].isdigit()
        and all(map(str.strip, lines))
        and "\n#" not in text
    )
