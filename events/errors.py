"""The errors that users see. Each has a `code` that never changes."""

from typing import ClassVar


class MnemologError(Exception):
    code: ClassVar[str] = "error"


class Invalid(MnemologError):
    """The input is malformed. Nothing was written."""

    code = "invalid"


class TooLarge(MnemologError):
    """The input is past a stated limit. Nothing was written."""

    code = "too_large"


class NotFound(MnemologError):
    """No such thing exists, or the caller may not see it."""

    code = "not_found"


class Forbidden(MnemologError):
    """The caller's token, role or grants do not allow this."""

    code = "forbidden"


class Conflict(MnemologError):
    """The ledger is no longer in the state that the call assumed."""

    code = "conflict"


class Erased(MnemologError):
    """The call needs something that has been erased."""

    code = "erased"


class Unavailable(MnemologError):
    """The ledger could not be reached. Nothing was written."""

    code = "unavailable"


class OutcomeUnknown(MnemologError):
    """The write was sent and may yet be applied. A retry with its `request_id` settles it."""

    code = "outcome_unknown"


class Corrupt(MnemologError):
    """What is stored is damaged, or is from a newer release."""

    code = "corrupt"


ERRORS_BY_CODE: dict[str, type[MnemologError]] = {
    error.code: error for error in MnemologError.__subclasses__()
}
