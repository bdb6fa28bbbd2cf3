"""The reasons for which the rules refuse an event. They are hashed into the chain, so none is renamed."""

from enum import StrEnum

from mnemolog.events.chain import Outcome


class Reason(StrEnum):
    # The writer resends these by itself.
    RETIRED_TOKEN = "retired_token"
    EARLIER_REFUSED = "earlier_refused"
    READ_ERASED = "read_erased"

    NOT_FOUND = "not_found"
    ERASED = "erased"
    JUST_ERASED = "just_erased"

    NO_ACCESS = "no_access"
    REVOKED = "revoked"
    TOKEN_EXPIRED = "token_expired"
    NARROWED = "narrowed"
    PAUSED = "paused"
    SCOPE_NOT_GRANTED = "scope_not_granted"
    PERSON_ONLY = "person_only"
    OWNER_ONLY = "owner_only"
    OFFICER_ONLY = "officer_only"
    NOT_FOR_PRIVACY = "not_for_privacy"
    ATTEST_NOT_GRANTED = "attest_not_granted"
    NOT_OWN_DECISION = "not_own_decision"
    NOT_OWN_CONSUMER = "not_own_consumer"
    OWNER_IS_FIXED = "owner_is_fixed"
    READ_ONLY = "read_only"

    REQUEST_REUSED = "request_reused"
    NOT_CURRENT = "not_current"
    NOT_PENDING = "not_pending"
    STILL_PENDING = "still_pending"
    TARGET_CHANGED = "target_changed"
    NAME_THE_PROPOSAL = "name_the_proposal"
    NAME_TAKEN = "name_taken"
    ALIAS_TAKEN = "alias_taken"
    HELD = "held"
    NOT_AS_SHOWN = "not_as_shown"
    REQUEST_GREW = "request_grew"
    UNSEEN_CHANGE = "unseen_change"
    NO_FINDING = "no_finding"

    KEY_CHANGED = "key_changed"
    NOT_SERVED = "not_served"
    NOT_REACHED = "not_reached"


# These say nothing about the request itself, so they leave its id free for the resend.
TRANSIENT = frozenset(
    {
        Reason.RETIRED_TOKEN,
        Reason.EARLIER_REFUSED,
        Reason.READ_ERASED,
        Reason.PAUSED,
        Reason.NOT_AS_SHOWN,
        Reason.TOKEN_EXPIRED,
    }
)


class Refusal(Exception):
    """Raised by a rule before it has changed anything."""

    def __init__(self, reason: Reason, subject: str | None = None, *ids: str) -> None:
        super().__init__(reason)
        self.outcome = Outcome(reason.value, subject, ids)
