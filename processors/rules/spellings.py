"""Format 1 gave each spelling of a name its own token. This adds the token of the standard spelling."""

from collections import defaultdict

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.ids import ALIASES, HOLD, MEMORY, is_a
from mnemolog.events.types import Respelled
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import MemoryRow


@rule
def respell(state: State, event: Respelled) -> Outcome:
    if any(state.names.is_retired(standard) for _, standard in event.pairs):
        raise Refusal(Reason.RETIRED_TOKEN)
    spellings: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for typed, standard in event.pairs:
        for holder in state.names.holders(typed):
            spellings[holder].append((typed, standard))
    state.memories.load(holder for holder in spellings if is_a(MEMORY, holder))

    for holder in sorted(spellings):
        pairs = spellings[holder]
        if is_a(MEMORY, holder):
            pairs = _respell_memory(state, state.memories[holder], pairs)
        added = tuple(dict.fromkeys(standard for _, standard in pairs))
        if added:
            state.names.hold(holder, state.position, None, added)
        if is_a(HOLD, holder):
            hold = state.holds[holder]
            hold.spellings = tuple(dict.fromkeys((*hold.spellings, *added)))
            state.holds.save(hold)
        elif is_a(ALIASES, holder):
            aliases = state.aliases[holder]
            aliases.subjects = tuple(dict.fromkeys((*aliases.subjects, *added)))
            state.aliases.save(aliases)
    state.names.forget_order()
    state.head.respelled_until = max(state.head.respelled_until, event.until)
    return Outcome(ACCEPTED)


def _respell_memory(state: State, memory: MemoryRow, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Returns the pairs that are not of its text or subjects, which it holds as it does a later note."""
    before, others = memory.tokens(), []
    for typed, standard in pairs:
        if typed == memory.text:
            memory.gist = memory.gist or standard
        elif typed in memory.subjects:
            memory.subjects = tuple(dict.fromkeys((*memory.subjects, standard)))
        else:
            others.append((typed, standard))
            if typed in memory.inherited:
                memory.inherited = tuple(sorted({*memory.inherited, standard}))
    state.names.use(memory.id, memory.position, memory.tokens() - before)
    state.memories.save(memory)
    return others
