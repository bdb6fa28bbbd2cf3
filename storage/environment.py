"""The MNEMOLOG_ variables. One that holds a secret may be given as a file instead."""

import os
from pathlib import Path

import webencodings

from mnemolog.events.errors import Invalid

_SECRETS = {"DATABASE", "DATABASE_PASSWORD", "TOKEN", "KAFKA_PASSWORD", "JUDGE_KEY", "EXTRACT_KEY"}
_MAX_SECRET_BYTES = 64 * 1024


def setting(name: str) -> str | None:
    """MNEMOLOG_<name>, or for a secret the contents of the file that MNEMOLOG_<name>_FILE names."""
    variable = f"MNEMOLOG_{name}"
    value = os.environ.get(variable) or None
    if name not in _SECRETS or not (path := os.environ.get(f"{variable}_FILE")):
        return value
    if value is not None:
        raise Invalid(f"set {variable} or {variable}_FILE, not both")
    # The path is not quoted: it may be the secret itself, put in the wrong variable.
    try:
        with Path(path).expanduser().open("rb") as file:
            raw = file.read(_MAX_SECRET_BYTES + 1)
        lines = webencodings.decode(raw, "utf-8", errors="strict")[0].strip("\r\n").splitlines()
    except OSError as error:
        raise Invalid(f"cannot read the file that {variable}_FILE names: {error.strerror}") from None
    except UnicodeDecodeError:
        lines = []
    if len(lines) != 1 or "\0" in lines[0] or len(raw) > _MAX_SECRET_BYTES:
        raise Invalid(f"the file that {variable}_FILE names must hold one line of UTF-8 text")
    return lines[0]
