"""Measures a JSON body as it arrives, so that one which is too large is never parsed."""

from mnemolog.events.errors import TooLarge
from mnemolog.interfaces.http.limits import MEBIBYTE

# Parsed, even `{}` takes about this much memory, so bytes alone do not bound what a body costs.
_BYTES_AN_ENTRY = 128


class Body:
    def __init__(self, declared_bytes: int) -> None:
        self.content = bytearray()
        self._declared_bytes = declared_bytes
        self._entries = 0
        self._in_text = False
        self._open_escape = b""

    def add(self, chunk: bytes) -> None:
        self.content += chunk
        plain = (self._open_escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if plain.endswith(b"\\") else b""
        pieces = plain.split(b'"')
        structure = b"".join(pieces[self._in_text :: 2])
        self._in_text ^= len(pieces) % 2 == 0
        # An entry follows a comma or an opening bracket. An empty list or object counts as one more.
        self._entries += sum(map(structure.count, b",[{"))

    def excess(self, limit: int) -> TooLarge | None:
        if max(self._declared_bytes, len(self.content)) > limit:
            return TooLarge(f"the request is over this server's limit of {limit:,} bytes for this actor")
        if self._entries > (most := max(limit, MEBIBYTE) // _BYTES_AN_ENTRY):
            return TooLarge(
                f"the request is over this server's limit of {most:,} entries of lists and objects "
                "for this actor: send it in parts"
            )
        return None
