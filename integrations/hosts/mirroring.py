"""Repeats in the ledger what a model did with its host's own memory tool."""

import logging
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from mnemolog.events.errors import MnemologError
from mnemolog.integrations.hosts.conversation import Conversation
from mnemolog.integrations.hosts.erased_meanwhile import Spared
from mnemolog.integrations.hosts.file_edits import USER_FILE
from mnemolog.integrations.hosts.memory_files import note_mirrored
from mnemolog.integrations.hosts.turns import Turn
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.memories.results import Memory
from mnemolog.projections.rows import Status

Action = Literal["add", "replace", "remove"]

_STANDING: tuple[Status, ...] = ("active", "pending", "needs_review", "needs_confirmation")
_ID = re.compile(r"m_[0-9a-f]{16}")
# A model may copy the tag that ends a synced line.
_TAG = re.compile(r"\s*\[m_[0-9a-f]{16} [a-z]{1,12}\]")

log = logging.getLogger(__name__)


def mirror(
    conversation: Conversation,
    turn: Turn,
    action: Action,
    path: Path,
    text: str,
    old_text: str,
    synced: Collection[str],
    spared: Spared,
) -> bool:
    """`old_text` is any part of the entry that changed. `synced` has the ids that a sync put in the file.

    False if its text had to be left out.
    """
    agent, scope = conversation.ledger(turn), turn.scope or conversation.settings.scope
    file, text = path.name, _TAG.sub("", text).strip()
    old = None if action == "add" else _entry(agent, scope, file, old_text, synced)
    if action == "remove":
        if old:
            agent.expire(old.id, reason=f"Removed from {file}")
        return True
    if not spared.has(text):
        landed = _entry(agent, scope, file, text, synced)  # By an earlier attempt.
        stored = landed if landed and landed.text == text else None
        if old and not stored:
            agent.expire(old.id, reason=f"Replaced in {file}")
    elif old:
        kept = {"scope": old.scope, "subjects": old.subjects, "tags": [*old.tags, file]}
        stored = agent.correct(old.id, text, **conversation.attached(kept, turn))
    else:
        kind = "preference" if file == USER_FILE else "report"
        stored = agent.remember(text, **conversation.attached({"kind": kind, "tags": [file]}, turn))
    try:
        note_mirrored(path.parent, text, stored.id if stored else None)
    except (OSError, MnemologError) as error:  # The write stands.
        log.warning("The next sync was not told of a write to %s: %s", file, type(error).__name__)
    return stored is not None


def _entry(agent: Ledger, scope: str | None, file: str, part: str, synced: Collection[str]) -> Memory | None:
    """None unless just one memory fits: a guess could end the wrong one."""
    mirrored = agent.memories(scope=scope, tag=file, actor=agent.whoami().name, status=_STANDING)
    known = {memory.id: memory for memory in (*mirrored, *agent.get_many(list(synced)))}
    words = _TAG.sub("", part).strip()
    fitting = [known[id] for id in _ID.findall(part) if id in known] or [
        memory for memory in known.values() if words and words in (memory.text or "")
    ]
    fitting = [memory for memory in fitting if memory.status in _STANDING]
    return fitting[0] if len(fitting) == 1 else None
