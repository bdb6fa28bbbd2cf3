"""What one caller may ask of the server. The defaults are far above real use."""

from dataclasses import dataclass

MEBIBYTE = 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Limits:
    body_bytes: int = 128 * MEBIBYTE
    # For an actor who may write nowhere, and so has no batch to send.
    reader_body_bytes: int = 16 * MEBIBYTE
    # For each actor. Ten seconds' worth may come at once.
    requests_per_second: float = 1000
    # For each address, of those with no valid token.
    refusals_per_second: float = 10
    streams_per_actor: int = 100
