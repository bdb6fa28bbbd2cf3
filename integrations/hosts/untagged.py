"""What became of the entries that a plugin has mirrored, until a sync has tagged them.

Without this, one that is erased before that sync would look new to it. The list has a digest of each entry,
which tells no more than the file beside it, and the sync deletes it.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from mnemolog.events.errors import NotFound
from mnemolog.integrations.hosts import file_entries, shared_files
from mnemolog.ledger.api import Ledger

FILE = ".mnemolog-untagged"

_KEPT_OUT = "-"


def note(folder: Path, entry: str, memory: str | None) -> None:
    """With no memory, an erasure kept the entry out. Hold the folder's lock, as a sync does."""
    parsed = [file_entries.parse(host, entry) for host in get_args(file_entries.HostName)]
    texts = {each.text for contents in parsed for each in contents.untagged}
    listed = shared_files.read(folder / FILE)
    lines = "".join(f"{_digest(text)} {memory or _KEPT_OUT}\n" for text in sorted(texts))
    shared_files.replace(folder / FILE, (listed or "") + lines, expected=listed)


def erased(folder: Path, ledger: Ledger) -> Callable[[str], bool]:
    """Tells whether an entry's text is one that was mirrored and erased, or kept out."""
    lines = (line.partition(" ") for line in (shared_files.read(folder / FILE) or "").splitlines())
    memories = {digest: memory for digest, _, memory in lines}

    def is_erased(text: str) -> bool:
        if (memory := memories.get(_digest(text))) not in (None, _KEPT_OUT):
            with suppress(NotFound):
                return ledger.get(memory or "").status == "erased"
        return memory == _KEPT_OUT

    return is_erased


def clear(folder: Path) -> None:
    (folder / FILE).unlink(missing_ok=True)


def _digest(text: str) -> str:
    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=16).hexdigest()
