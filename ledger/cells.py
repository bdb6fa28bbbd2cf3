"""Text in a CSV cell that no spreadsheet takes for a formula, and that reads back exactly."""

import json
import re
from contextlib import suppress

# Spreadsheets also act on the full-width forms.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
# Editors change line ends and trim cells, and terminals act on control characters.
_FRAGILE = re.compile("^\\s|\\s\\Z|[\0-\x09\x0b-\x1f\x7f-\x9f\ufeff]")
# A spreadsheet that splits at semicolons misses our quotes, and starts a cell after each, or a line break.
_HIDDEN_FORMULA = re.compile(f'[;\n][ "]*[{re.escape("".join(_FORMULA_STARTS))}]')
_SPELLED_OUT = re.compile("[;\x7f-\x9f\ufeff]")


def guarded(text: str) -> str:
    """With an apostrophe before it if need be, and as a JSON string if that is not enough."""
    if _FRAGILE.search(text) or _HIDDEN_FORMULA.search(text):
        return "'" + _SPELLED_OUT.sub(
            lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False)
        )
    return f"'{text}" if text.startswith((*_FORMULA_STARTS, "'")) else text


def unguarded(cell: str) -> str:
    if cell.startswith("'\""):
        with suppress(ValueError):
            return str(json.loads(cell[1:]))
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith((*_FORMULA_STARTS, "'")) else cell
