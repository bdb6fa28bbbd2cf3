"""Optional master keys. One wraps each space's secret, which in turn wraps the vault's keys."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import webencodings
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection

from mnemolog.events.errors import Conflict, Corrupt, Forbidden, Invalid, Unavailable
from mnemolog.storage import files

SETTING = "MNEMOLOG_MASTER_KEY_FILE"

_NONCE_BYTES = 12
_MAX_FILE_BYTES = 64 * 1024


@dataclass(frozen=True)
class Keyring:
    """The first key wraps; any of them unwraps, so that a rotation can be rolled out."""

    keys: tuple[bytes, ...] = field(default=(), repr=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """From a file with one key a line, each 64 hex digits. By default, the one that the setting names."""
        if not (path := path or os.environ.get(SETTING)):
            return cls()
        try:
            with Path(path).expanduser().open("rb") as file:
                raw = file.read(_MAX_FILE_BYTES)
            text, _ = webencodings.decode(raw, "utf-8", errors="strict")
            keys = tuple(bytes.fromhex(line) for line in text.split())
        except OSError as error:
            raise Invalid(f"cannot read the master key file {path}: {error.strerror}") from None
        except ValueError:
            keys = ()
        if not keys or any(len(key) != 32 for key in keys):
            raise Invalid(f"{path} is not a master key file: each line must be 64 hex digits")
        return cls(keys)

    @property
    def is_empty(self) -> bool:
        return not self.keys

    def wrap(self, secret: bytes) -> tuple[bytes, str | None]:
        """The secret as it is stored, and the id of the key that it is under."""
        if not self.keys:
            return secret, None
        return encrypt(AESGCM(self.keys[0]), secret, "a space's secret"), _id_of(self.keys[0])

    def unwrap(self, stored: bytes, key_id: str | None) -> bytes:
        if key_id is None:
            return stored
        for key in self.keys:
            if _id_of(key) == key_id:
                return decrypt(AESGCM(key), stored, "a space's secret")
        advice = "the master key file does not hold it" if self.keys else f"set {SETTING} to its file"
        raise Forbidden(f"the vault is locked with the master key {key_id}: {advice}")


def create_key_file(path: str | os.PathLike[str]) -> str:
    """Write a new key to a new file that only its owner can read, and return the key's id."""
    key, target = os.urandom(32), Path(path).expanduser()
    try:
        handle = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, files.PRIVATE)
    except FileExistsError:
        raise Conflict(f"{path} exists, and a master key never replaces a file") from None
    except OSError as error:
        raise Invalid(f"cannot create {path}: {error.strerror}") from None
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(f"{key.hex()}\n".encode())
            files.sync(file)
        files.sync_folder(target.parent)
    except OSError as error:
        target.unlink()
        raise Unavailable(f"cannot write {path}: {error.strerror}") from None
    return _id_of(key)


def keyring_of(connection: Connection) -> Keyring:
    keyring: Keyring = connection.get_execution_options()["keyring"]
    return keyring


def encrypt(wrapper: AESGCM, key: bytes, owner: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + wrapper.encrypt(nonce, key, owner.encode())


def decrypt(wrapper: AESGCM, wrapped: bytes, owner: str) -> bytes:
    try:
        return wrapper.decrypt(wrapped[:_NONCE_BYTES], wrapped[_NONCE_BYTES:], owner.encode())
    except (InvalidTag, ValueError):
        raise Corrupt(f"the vault's key for {owner} has been altered") from None


def _id_of(key: bytes) -> str:
    return hashlib.sha256(b"mnemolog master key" + key).hexdigest()[:12]
