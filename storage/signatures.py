"""Ed25519 signatures on JSON statements, under a key that belongs to the space."""

from collections.abc import Mapping
from typing import Any

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from mnemolog.storage.spaces import Space


def public_key(space: Space) -> str:
    return Ed25519PrivateKey.from_private_bytes(space.signing_seed).public_key().public_bytes_raw().hex()


def sign(space: Space, statement: Mapping[str, Any]) -> dict[str, Any]:
    """The statement with `public_key` and `signature` added, both in hex."""
    signed = {**statement, "public_key": public_key(space)}
    signature = Ed25519PrivateKey.from_private_bytes(space.signing_seed).sign(_message(signed))
    return signed | {"signature": signature.hex()}


def is_signed_by(statement: Mapping[str, Any], key: str) -> bool:
    try:
        verifier = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        verifier.verify(bytes.fromhex(statement["signature"]), _message(statement))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return True


def _message(statement: Mapping[str, Any]) -> bytes:
    """Every field but the signature, as JSON with sorted keys and no spaces."""
    fields = {name: value for name, value in statement.items() if name != "signature"}
    return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
