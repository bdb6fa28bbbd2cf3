"""What someone else changed in the memory files, and the proposals that carry it into the ledger."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from mnemolog.events.errors import Conflict, Erased
from mnemolog.integrations.hosts import file_entries
from mnemolog.integrations.hosts.file_entries import Contents
from mnemolog.integrations.importing.readers.openclaw_entries import remarks
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.memories.results import Memory

USER_FILE = "USER.md"

_STANDING = ("active", "pending")


@dataclass(frozen=True)
class Edit:
    action: Literal["add", "change", "remove"]
    file: str
    text: str
    # The memory whose line was changed or removed.
    target: Memory | None = None
    # HTML comments that stood with it, such as OpenClaw's triggers.
    comments: tuple[str, ...] = ()


@dataclass
class Comparison:
    edits: list[Edit] = field(default_factory=list)
    # For each memory that stands unchanged in a file, that file.
    places: dict[str, str] = field(default_factory=dict)


def compare(
    files: Mapping[str, Contents], written: Mapping[str, Collection[str]], known: Mapping[str, Memory]
) -> Comparison:
    """`written` has the ids that the last sync left in each file, and `known` has memories by id."""
    found = Comparison()
    # An import, or the plugin, may have brought an entry in already.
    by_text = {tuple(m.text.split()): m for m in known.values() if m.text and m.status in _STANDING}

    def add(edit: Edit) -> None:
        if same := by_text.get(tuple(edit.text.split())):
            found.places[same.id] = edit.file
        elif edit.text:
            found.edits.append(edit)

    seen = set()
    for name, contents in files.items():
        for id, line in contents.tagged:
            memory, text = known.get(id), file_entries.text_of(line)
            if memory is None:
                add(Edit("add", name, text))
            elif memory.status == "erased" or not text:
                continue  # Whatever was done to an erased line derives from it, and goes with it.
            elif file_entries.is_unchanged(line, memory):
                found.places[id] = name
                seen.add(id)
            elif (same := by_text.get(tuple(text.split()))) and same.supersedes == id:
                found.places[same.id] = name  # The plugin has already mirrored this edit.
            else:
                found.edits.append(Edit("change", name, text, memory))
                seen.add(id)
        for entry in contents.untagged:
            add(Edit("add", name, entry.text, comments=remarks(entry)))
    replaced = {known[id].supersedes or id for id in found.places}
    found.edits += _removals(written, known, seen | replaced | set(found.places))
    return found


def _removals(
    written: Mapping[str, Collection[str]], known: Mapping[str, Memory], present: set[str]
) -> Iterator[Edit]:
    for name, ids in written.items():
        for memory in (known[id] for id in ids if id not in present):
            if memory.status in _STANDING and not memory.proposals:
                yield Edit("remove", name, memory.text or "", memory)


def propose(ledger: Ledger, edit: Edit, *, host: str, scope: str | None) -> Memory | None:
    """Doing it again is an echo, so an interrupted sync can be repeated. None if it was erased."""
    target, source = edit.target, f"{host}:{edit.file}"
    # A target that waits as another agent's proposal cannot be changed, which must not stop every sync.
    if target and edit.action == "remove":
        with suppress(Conflict):
            return ledger.retract(target.id, reason=f"Removed from {edit.file}", propose=True)
        return target
    if target and (current := _current_version(ledger, target)):
        with suppress(Conflict):
            reason = f"Edited in {edit.file}"
            return ledger.correct(current.id, edit.text, reason=reason, source=source, propose=True)
    fields: dict[str, Any] = {
        "kind": "preference" if edit.file == USER_FILE else "report",
        "subjects": ["user"] if edit.file == USER_FILE else None,  # As `import` names them.
        "derived_from": [target.id] if target else None,
        "metadata": {"comments": list(edit.comments)} if edit.comments else None,
    }
    return _remember_unless_erased(ledger, edit.text, scope=scope, source=source, **fields)


def _remember_unless_erased(ledger: Ledger, text: str, **fields: Any) -> Memory | None:
    """An old copy of a file may have an entry that an import or a sync brought in, and was erased since."""
    described = {"text": text, "scope": fields["scope"], "subjects": fields["subjects"]}
    if ledger.import_records([described], dry_run=True).erased:
        return None
    # Its request id is all that outlasts an erasure.
    said = "\0".join((fields["scope"] or "", *text.split()))
    entry = f"file entry {hashlib.blake2b(said.encode(), digest_size=16).hexdigest()}"
    for number in count():
        try:
            memory = ledger.remember(text, propose=True, request_id=f"{entry} {number}", **fields)
        except Erased:
            return None
        except Conflict as error:  # The same words came before, in another file or with other comments.
            if "request_id" not in str(error):
                raise
        else:
            if memory.status in _STANDING or memory.status.startswith("needs_"):
                return memory
    return None


def _current_version(ledger: Ledger, memory: Memory) -> Memory | None:
    """The ledger may have moved on since the line was written."""
    versions = ledger.history(memory.id)
    holding = ("active", "needs_review", "needs_confirmation")
    own = (version for version in versions if version.id == memory.id and version.status == "pending")
    return next(own, None) or next((version for version in versions if version.status in holding), None)
