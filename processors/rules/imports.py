"""An import's marks, which last exactly if its write does, and its guard against an erasure overtaking it."""

from mnemolog.events.chain import Outcome
from mnemolog.events.ids import MEMORY, POINTS_TO, is_a
from mnemolog.events.types import Claim
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State

# Before a memory's id, as the holder of its marks. No erasure releases that holder.
MARKED = "marked:"


def require_not_overtaken(state: State, claim: Claim) -> None:
    # The writer saw none of these marks, so another import has left them since.
    holders = (holder for mark in claim.own_marks for holder in state.names.recent_holders(mark))
    for each in (*claim.unless_erased, *(holder.removeprefix(MARKED) for holder in holders)):
        if _is_erased(state, each):
            raise Refusal(Reason.JUST_ERASED)
    for mark in set(claim.marks).difference(claim.own_marks):
        if memory := mark.partition(POINTS_TO)[2]:
            is_erased = _is_erased(state, memory)
        else:  # A text's, which has outlived the text or one of its subjects.
            is_erased = not all(map(state.names.is_used, (claim.text, *claim.subjects)))
        if is_erased:
            raise Refusal(Reason.JUST_ERASED)


def _is_erased(state: State, id_or_token: str) -> bool:
    if not is_a(MEMORY, id_or_token):
        return state.names.is_retired(id_or_token)
    memory = state.memories.get(id_or_token)
    return memory is not None and memory.phase == "erased"


def keep_marks(state: State, claim: Claim, outcome: Outcome) -> None:
    if new := [mark for mark in claim.own_marks if not state.names.is_used(mark)]:
        state.names.use(f"{MARKED}{outcome.subject}", state.position, new)
