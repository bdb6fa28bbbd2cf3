"""Keeps a host's MEMORY.md and USER.md as a projection of the ledger."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import tenacity
import yaml
from pydantic import TypeAdapter, ValidationError

from mnemolog.events.errors import Conflict, Invalid, NotFound, Unavailable
from mnemolog.events.types import Kind
from mnemolog.integrations.hosts import file_edits, file_entries, shared_files, untagged
from mnemolog.integrations.hosts.file_edits import USER_FILE, Comparison, Edit
from mnemolog.integrations.hosts.file_entries import Contents, HostName
from mnemolog.integrations.hosts.working_notes import WORKING_NOTE
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.feed.results import Consumer
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result
from mnemolog.projections.rows import Status
from mnemolog.storage.files import discard_drafts

MEMORY_FILE = "MEMORY.md"
# Holds the ids that were last written, and nothing else. Without it, a removed line could not be noticed.
STATE_FILE = ".mnemolog-files.json"
# Holds a random mark for the folder. Its path would change with a move, and often has a person's name in it.
CONSUMER_FILE = ".mnemolog-consumer"

_LIMITS = {
    "hermes": {MEMORY_FILE: 2200, USER_FILE: 1375},
    "openclaw": {MEMORY_FILE: 20_000, USER_FILE: 4000},
}
# The rest is left for the host, which refuses its own writes to a full file.
_SHARE = 0.8
# Context gives instructions and skills with their exceptions and doubts, which a file cannot.
_KINDS: tuple[Kind, ...] = ("report", "evidence", "preference", "inference", "summary", "pointer")
_STANDING: tuple[Status, ...] = ("active", "pending", "needs_review", "needs_confirmation")
_ATTEMPTS = 5

_Written = dict[str, list[str]]


class SyncedFile(Result):
    path: str
    changed: bool
    characters: int
    limit: int
    memories: list[str]
    # How many more belong in it, but do not fit.
    left_out: int


class Synced(Result):
    files: list[SyncedFile]
    # Memories that wait for a person because of an edit that this sync found.
    proposed: list[str]
    # The name under which erasures wait for this folder.
    consumer: str


@dataclass
class _Reading:
    texts: dict[str, str | None]
    contents: dict[str, Contents]
    holding: list[Memory]
    known: dict[str, Memory]
    comparison: Comparison


class MemoryFiles:
    """The two files in one folder. Keep it between syncs, and one that has nothing to do is cheap."""

    def __init__(
        self,
        host: HostName,
        folder: Path,
        *,
        scope: str | None = None,
        public: Sequence[str] | None = None,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        """With `public`, the files show those scopes alone, and what is written in them moves to `scope`."""
        self._is_public = public is not None
        self._shown = [scope or None] if public is None else list(public)
        self._host, self._folder, self._scope = host, folder.resolve(), scope or None
        self._limits = limits or {}
        self._state = self._folder / STATE_FILE
        # The feed's cursor and the files' stamps, when all was last in step.
        self._settled: tuple[str, object] | None = None

    def edits(self, ledger: Ledger) -> list[Edit]:
        """What a sync would propose. It changes nothing."""
        with self._explained():
            return self._read(ledger).comparison.edits

    def sync(self, agent: Ledger) -> Synced | None:
        """Propose others' edits, then rewrite the files. None means that nothing has changed since the last.

        The files are a registered consumer, so an erasure is complete only once it has reached them.
        """
        actor = agent.whoami()
        if actor.role != "agent":
            raise Invalid("anyone may have edited a file, so sync it as an agent, whose proposals wait")
        with self._explained(), shared_files.locked(self._state):
            consumer = self._consumer(agent, actor.name)
            if not consumer.unacknowledged and self._is_settled(agent):
                return None
            proposed: list[str] = []
            # Not an erasure's id, which would also cover a pass of it that lands meanwhile.
            position = int(agent.feed(after="now").next) if consumer.unacknowledged else None
            files = self._attempt(agent, proposed)
            untagged.clear(self._folder)
            if position is not None:
                agent.acknowledge(consumer.name, position)
            return Synced(files=files, proposed=list(dict.fromkeys(proposed)), consumer=consumer.name)

    def _consumer(self, agent: Ledger, actor: str) -> Consumer:
        file = self._folder / CONSUMER_FILE
        saved = shared_files.read(file)
        if not re.fullmatch("[0-9a-f]{8}", mark := (saved or "").strip()):
            mark = secrets.token_hex(4)
            shared_files.replace(file, f"{mark}\n", expected=saved)
        name = f"{actor}'s memory files {mark}"
        return next((c for c in agent.consumers() if c.name == name), None) or agent.add_consumer(name)

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(shared_files.Overtaken),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )
    def _attempt(self, ledger: Ledger, proposed: list[str]) -> list[SyncedFile]:
        self._settled = None
        began = ledger.feed(after="now").next, self._stamps()
        reading = self._read(ledger)
        places, known = reading.comparison.places, reading.known
        for edit in reading.comparison.edits:
            memory = file_edits.propose(ledger, edit, host=self._host, scope=self._scope)
            if memory is None:
                continue
            known[memory.id] = memory
            if edit.action != "remove":
                places[memory.id] = edit.file
            if memory.status == "pending" or memory.proposals:
                proposed.append(memory.id)

        # An edit stays as it was made until a person answers it.
        waiting = [known[id] for id in places if known[id].status == "pending" and not self._is_public]
        held_back = {memory.supersedes for memory in waiting}
        held_back |= {m.id for m in reading.holding if known[m.id].proposals and m.id not in places}
        wanted = [*waiting, *(memory for memory in reading.holding if memory.id not in held_back)]

        files = []
        for name, limit in self._limits_now().items():
            own = [memory for memory in wanted if _place_of(memory, places) == name]
            files.append(self._write(name, reading, own, limit))
        # The feed says nothing when a request to remove is turned down.
        if not held_back - {None} and not any(file.changed for file in files):
            self._settled = began
        return files

    def _read(self, ledger: Ledger) -> _Reading:
        texts = {name: shared_files.read(self._folder / name) for name in _LIMITS[self._host]}
        contents = {name: file_entries.parse(self._host, text or "") for name, text in texts.items()}
        # A file that is gone is written afresh: that is no verdict on what it held.
        written = {name: ids for name, ids in self._written().items() if texts.get(name) is not None}
        holding = [memory for scope in self._shown for memory in _holding(ledger, scope)]
        pending = ledger.memories(scope=self._scope, status=["pending"])
        waiting = (memory for memory in pending if memory.scope == self._scope)
        known = {memory.id: memory for memory in (*waiting, *holding)}
        if self._is_public and any(each.untagged for each in contents.values()):
            # The plugin, or an import, may have put those entries in a scope that is not shown.
            mirrored = (
                m for name in texts for m in ledger.memories(scope=self._scope, tag=name, status=_STANDING)
            )
            known = {memory.id: memory for memory in (*_holding(ledger, self._scope), *mirrored)} | known
        ours = {id for ids in written.values() for id in ids}
        for id in ours.union(id for each in contents.values() for id, _ in each.tagged) - set(known):
            with suppress(NotFound):
                known[id] = ledger.get(id)
        if not ours <= set(known):
            raise Conflict(
                f"the files in {self._folder} hold memories that this ledger, or this agent, does not have. "
                f"Use the ledger that wrote them, or delete {STATE_FILE} to propose them to this one"
            )
        found, is_erased = file_edits.compare(contents, written, known), untagged.erased(self._folder, ledger)
        found.edits = [edit for edit in found.edits if edit.action == "remove" or not is_erased(edit.text)]
        return _Reading(texts, contents, holding, known, found)

    def _write(self, name: str, reading: _Reading, wanted: Sequence[Memory], limit: int) -> SyncedFile:
        path, before, preamble = self._folder / name, reading.texts[name], reading.contents[name].preamble
        used = file_entries.length(file_entries.render(self._host, preamble, []) + "\n")
        chosen = _fitting(wanted, limit, used=used)
        text, ids = file_entries.render(self._host, preamble, chosen), [memory.id for memory in chosen]
        if changed := text != (before or ""):
            # After a crash, the state must not name a line that the file lacks: it would read as removed.
            self._note(name, [id for id in file_entries.ids_in(before or "") if id in ids])
            # OpenClaw takes no lock: it too compares just before it renames.
            with shared_files.locked(path) if self._host == "hermes" else nullcontext():
                shared_files.replace(path, text, expected=before)
        else:  # A sync that was killed may have left a draft with what has been erased since.
            discard_drafts(path)
        self._note(name, ids)
        return SyncedFile(
            path=str(path),
            changed=changed,
            characters=file_entries.length(text),
            limit=limit,
            memories=ids,
            left_out=len(wanted) - len(chosen),
        )

    def _written(self) -> _Written:
        try:
            return TypeAdapter(_Written).validate_json(shared_files.read(self._state) or "{}")
        except ValidationError:
            raise Invalid(f"{self._state} is damaged: delete it, and sync again") from None

    def _note(self, name: str, ids: list[str]) -> None:
        if (written := self._written()).get(name) != ids:
            text = json.dumps(written | {name: ids})
            shared_files.replace(self._state, text, expected=shared_files.read(self._state))

    def _is_settled(self, ledger: Ledger) -> bool:
        if self._settled is None or self._settled[1] != self._stamps():
            return False
        page = ledger.feed(after=self._settled[0])
        # Captured turns are in a scope of their own, and come with every turn.
        if page.more or any(
            n.memory and (n.scope or None) in (*self._shown, self._scope, None) for n in page.notices
        ):
            return False
        self._settled = page.next, self._settled[1]
        return True

    def _stamps(self) -> object:
        return [shared_files.stamp(self._folder / name) for name in _LIMITS[self._host]]

    def _limits_now(self) -> dict[str, int]:
        configured = _hermes_limits(self._folder.parent / "config.yaml") if self._host == "hermes" else {}
        return {**_LIMITS[self._host], **configured, **self._limits}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if not self._folder.is_dir():
            raise NotFound(f"there is no folder {self._folder}")
        try:
            yield
        except OSError as error:
            raise Unavailable(f"could not use {error.filename or self._folder}: {error.strerror}") from None


def note_mirrored(folder: Path, entry: str, memory: str | None) -> None:
    """For the next sync, by a plugin or the verb, if the folder has had one."""
    if (folder / CONSUMER_FILE).exists():
        with shared_files.locked(folder / STATE_FILE):
            untagged.note(folder, entry, memory)


def _holding(ledger: Ledger, scope: str | None) -> list[Memory]:
    """A file is in every conversation, so it takes nothing from a narrower scope or from one session."""
    found = [m for m in ledger.memories(scope=scope, kind=(*_KINDS, "instruction")) if m.scope == scope]
    rules = {id for memory in found for id in memory.overrides}
    overridden = {version.id for id in rules for version in _versions(ledger, id)}
    return [
        memory
        for memory in found
        if memory.kind in _KINDS
        and not (memory.restricted or WORKING_NOTE in memory.tags or memory.id in overridden)
    ]


def _versions(ledger: Ledger, id: str) -> list[Memory]:
    try:
        return ledger.history(id)
    except NotFound:
        return []


def _place_of(memory: Memory, places: Mapping[str, str]) -> str:
    usual = USER_FILE if memory.kind == "preference" else MEMORY_FILE
    return places.get(memory.id) or places.get(memory.supersedes or "") or usual


def _fitting(memories: Iterable[Memory], limit: int, *, used: int) -> list[Memory]:
    """Edits that wait come first, then what a person stands behind, then the newest. Oldest first."""

    def rank(memory: Memory) -> tuple[bool, bool, int]:
        is_endorsed = memory.standing.certainty in ("endorsed", "checked")
        return memory.status == "pending", is_endorsed, memory.position

    chosen = []
    for memory in sorted(memories, key=rank, reverse=True):
        after = used + file_entries.room_for(memory)
        if after <= (limit if memory.status == "pending" else limit * _SHARE):
            chosen.append(memory)
            used = after
    return sorted(chosen, key=lambda memory: memory.position)


def _hermes_limits(config: Path) -> dict[str, int]:
    try:
        section = yaml.safe_load(shared_files.read(config) or "")["memory"]
        given = {MEMORY_FILE: section.get("memory_char_limit"), USER_FILE: section.get("user_char_limit")}
    except (yaml.YAMLError, TypeError, KeyError, AttributeError):
        return {}  # Hermes then uses its defaults too.
    return {name: limit for name, limit in given.items() if isinstance(limit, int)}
