"""Turns the fold's reasons for refusing into errors that say what to do."""

from mnemolog.events import errors
from mnemolog.events.chain import Outcome
from mnemolog.processors.rules.refusals import Reason

_BUSY = "erasures kept overtaking this write, and it was not applied: try again"

_MESSAGES: dict[str, tuple[type[errors.MnemologError], str]] = {
    Reason.RETIRED_TOKEN: (errors.Unavailable, _BUSY),
    Reason.EARLIER_REFUSED: (errors.Unavailable, _BUSY),
    Reason.READ_ERASED: (errors.Unavailable, _BUSY),
    Reason.NOT_FOUND: (errors.NotFound, "{subject} was not found"),
    Reason.ERASED: (errors.Erased, "{subject} has been erased"),
    Reason.JUST_ERASED: (errors.Erased, "it has just been erased: import again, for the rest"),
    Reason.NO_ACCESS: (errors.Forbidden, "a guest can neither read nor write"),
    Reason.REVOKED: (errors.Forbidden, "the token is not valid: it may have been rotated or revoked"),
    Reason.TOKEN_EXPIRED: (errors.Forbidden, "the token has expired"),
    Reason.NARROWED: (errors.Forbidden, "this concerns the whole space, so a narrowed token cannot do it"),
    Reason.PAUSED: (errors.Forbidden, "an owner has paused this actor's writes"),
    Reason.SCOPE_NOT_GRANTED: (errors.Forbidden, "this actor may not write in that scope"),
    Reason.PERSON_ONLY: (errors.Forbidden, "only a person may do this, not an agent"),
    Reason.OWNER_ONLY: (errors.Forbidden, "only an owner may do this"),
    Reason.OFFICER_ONLY: (errors.Forbidden, "only an owner, or an actor with the role privacy, may do this"),
    Reason.NOT_FOR_PRIVACY: (
        errors.Forbidden,
        "the role privacy finds, exports, holds and erases, and no more",
    ),
    Reason.NOT_AS_SHOWN: (
        errors.Conflict,
        "it was stopped, because it would now take more than was shown, so look again: {ids}",
    ),
    Reason.REQUEST_GREW: (
        errors.Conflict,
        "nothing was erased, because {subject} would now take more than when it was asked for. Reject it, "
        "or preview and erase its targets yourself. It would also take: {ids}",
    ),
    Reason.ATTEST_NOT_GRANTED: (errors.Forbidden, "only a person, or an actor granted it, may attest"),
    Reason.NOT_OWN_DECISION: (errors.Forbidden, "{subject} is another actor's decision"),
    Reason.OWNER_IS_FIXED: (errors.Forbidden, "the built-in owner's role and grants cannot be changed"),
    Reason.REQUEST_REUSED: (errors.Conflict, "this request_id was already used for a different write"),
    Reason.NOT_CURRENT: (errors.Conflict, "{subject} is not the current version; {current}"),
    Reason.NOT_PENDING: (errors.Conflict, "{subject} is not waiting for approval"),
    Reason.STILL_PENDING: (errors.Conflict, "{subject} is still waiting for approval"),
    Reason.TARGET_CHANGED: (
        errors.Conflict,
        "what {subject} would change has changed while it waited; {current}",
    ),
    Reason.NAME_THE_PROPOSAL: (errors.Conflict, "answer a proposal on {subject} by its own id: {ids}"),
    Reason.NAME_TAKEN: (errors.Conflict, "that name is taken"),
    Reason.ALIAS_TAKEN: (errors.Conflict, "one of these names already belongs to another subject's aliases"),
    Reason.HELD: (errors.Conflict, "nothing was erased, because a legal hold covers some of it: {ids}"),
    Reason.UNSEEN_CHANGE: (
        errors.Conflict,
        "{subject} was served what has changed since you looked, so look again: {ids}",
    ),
    Reason.NO_FINDING: (errors.Conflict, "{subject} has no finding to undo"),
    Reason.READ_ONLY: (
        errors.Forbidden,
        "an actor that may write nowhere cannot register a consumer: an owner can, by naming it as `actor`",
    ),
    Reason.NOT_OWN_CONSUMER: (errors.Forbidden, "another actor registered that consumer"),
    Reason.NOT_REACHED: (errors.Invalid, "the ledger has not reached that position"),
    Reason.KEY_CHANGED: (
        errors.Invalid,
        "a correction cannot change a key or its scope: retract {subject} and remember it anew",
    ),
    Reason.NOT_SERVED: (errors.Invalid, "{subject} was not served to {ids}"),
}


def error_for(outcome: Outcome) -> errors.MnemologError:
    error, message = _MESSAGES[outcome.code]
    current = (
        f"the current version is {outcome.ids[0]}" if outcome.ids else "it has ended, and nothing replaces it"
    )
    text = message.format(subject=outcome.subject, ids=", ".join(outcome.ids), current=current)
    return error(text if outcome.repeats is None else f"{text} (the first answer to this request_id)")
