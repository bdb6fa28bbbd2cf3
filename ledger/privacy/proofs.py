"""Checks a signed certificate or checkpoint. It needs the public key, and no ledger."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from mnemolog.events.errors import Corrupt, Invalid
from mnemolog.ledger.inputs import explain
from mnemolog.ledger.privacy.results import Certificate, Checkpoint
from mnemolog.storage import signatures

Signed = TypeVar("Signed", Certificate, Checkpoint)


def check_certificate(certificate: Certificate | Mapping[str, Any], public_key: str) -> Certificate:
    """Return the certificate if this key signed it just as it is, and raise `corrupt` if not.

    Get the key from `Ledger.public_key`, not from the certificate: anyone can sign with a key of their own.
    """
    return _checked(Certificate, certificate, public_key)


def check_checkpoint(checkpoint: Checkpoint | Mapping[str, Any], public_key: str) -> Checkpoint:
    """As `check_certificate`, for a checkpoint."""
    return _checked(Checkpoint, checkpoint, public_key)


def _checked(model: type[Signed], statement: Signed | Mapping[str, Any], public_key: str) -> Signed:
    what = model.__name__.lower()
    try:
        parsed = model.model_validate(statement)
    except ValidationError as error:
        raise Invalid(f"this is not a {what}: {explain(error)}") from None
    # What was given, not what was parsed from it, so that an added field breaks the signature too.
    fields = statement if isinstance(statement, Mapping) else statement.model_dump()
    if not isinstance(public_key, str) or parsed.public_key != public_key.strip().lower():
        raise Corrupt(f"the {what} was signed with another key, so it is not from this ledger")
    if not signatures.is_signed_by(fields, parsed.public_key):
        raise Corrupt(f"the {what} has been altered since it was signed")
    return parsed
