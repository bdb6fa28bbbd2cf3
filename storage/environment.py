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


def with_password(database_url: str) -> str:
    """A database's URL, with MNEMOLOG_DATABASE_PASSWORD in it unless it has a password of its own."""
    import sqlalchemy as sa

    try:
        url = sa.make_url(database_url)
    except (sa.exc.ArgumentError, ValueError):
        return database_url  # Opening it says what is wrong.
    if url.password is not None or (password := setting("DATABASE_PASSWORD")) is None:
        return database_url
    # Not before the host, where it would be dropped from a URL that names no user.
    return url.update_query_dict({"password": password}).render_as_string(hide_password=False)
