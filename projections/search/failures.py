"""The ways in which a model can fail that its callers tell apart. None of their messages quotes a text."""

from mnemolog.events.errors import Unavailable


class Failed(Unavailable):
    """The text may be the cause: some servers say no more than this of one that is too long."""


class Refused(Failed):
    """The text is the cause, unless every text is refused."""


class TimedOut(Unavailable):
    pass


class Throttled(Unavailable):
    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        # How long it asked to be left alone, or zero.
        self.seconds = seconds
