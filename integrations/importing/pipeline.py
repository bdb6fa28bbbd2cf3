"""An import from start to end: recognise the format, check all of it, and only then write."""

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from mnemolog.events.errors import Invalid, TooLarge, Unavailable
from mnemolog.integrations.importing import advice, dates, decoding, exports, plain
from mnemolog.integrations.importing.cuts import cut_otherwise
from mnemolog.integrations.importing.entries import Either, Entry, Note, Options, Reader, Skip, agent_for
from mnemolog.integrations.importing.preparing import prepare, with_times_read
from mnemolog.integrations.importing.readers import READERS, documents
from mnemolog.integrations.importing.report import COUNTS, Preview, Report, Skips
from mnemolog.integrations.importing.rewording import link_rewordings
from mnemolog.integrations.importing.source import Source
from mnemolog.integrations.importing.staging import Chunk, Staging
from mnemolog.integrations.importing.vanished import Vanished
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.core import Progress, unreported
from mnemolog.ledger.imports.results import ImportedRecords
from mnemolog.ledger.inputs import checked_label
from mnemolog.ledger.memories.batch import Provenance, as_record, placed
from mnemolog.storage import scratch

# In the order that they are asked whether they recognise a path.
FORMATS = {reader.name: reader for reader in (*READERS, exports.EXPORT, plain.JSON, plain.TABLE)}
_ALSO_CALLED = {"jsonl": "json", "tsv": "csv"}
MAX_AGENTS = 1000
_PREVIEWED = 10
_DROPPED = {
    "citation": "Citations left out, because they name something that is not in the input: {:,}.",
    "quote": "Quotes left out, because they occur in none of their sources: {:,}.",
}


def import_path(
    ledger: Ledger,
    path: str | Path,
    options: Options | None = None,
    *,
    format: str | Reader | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Import a file or folder. If any of it is wrong, nothing is written."""
    with source_at(Path(path), encoding) as source, checked(source, options or Options(), format) as found:
        return found.write(ledger, dry_run=dry_run, progress=progress)


@contextmanager
def source_at(given: Path | IO[bytes], encoding: str | None = None) -> Iterator[Source]:
    """A pipe can be read only once, so it is copied."""
    decoding.named(encoding)
    if not isinstance(given, Path):
        with scratch.folder() as folder, tempfile.NamedTemporaryFile(dir=folder) as copy:
            decoding.copy_pipe(given, copy)
            yield Source(Path(copy.name), encoding, is_piped=True)
    elif decoding.is_stored(given):
        yield Source(given, encoding)
    else:
        with decoding.opened(given) as stream, source_at(stream, encoding) as source:
            yield source


def reader_for(source: Source, format: str | Reader | None) -> Reader:
    if isinstance(format, Reader):
        return format
    if format is not None:
        if (reader := FORMATS.get(_ALSO_CALLED.get(format, format))) is None:
            raise Invalid(f"there is no format {format[:40]!r}: choose from {', '.join(sorted(FORMATS))}")
        return reader
    for reader in FORMATS.values():
        if reader.recognises(source):
            return reader
    raise Invalid(f"it is a folder of no known kind: name the files in it, like {source.path / '*.jsonl'}")


@contextmanager
def checked(
    source: Source, options: Options, format: str | Reader | None = None
) -> Iterator["CheckedImport"]:
    """Read and check all of a source."""
    if options.mine and options.agent:
        raise Invalid("it can be written as yours or as an agent's, but not both")
    if options.agent is not None:
        checked_label("the agent's name", options.agent)
    as_record({"text": "any", "scope": options.scope})  # Or a store's entries would each be skipped for it.
    if options.expire_gone and source.is_piped:
        raise Invalid("--expire-gone needs a file or folder, to compare with the last import of that path")
    reader = reader_for(source, format)
    if options.user is not None:
        checked_label("the user's name", options.user)
        if reader.name != "mem0":
            raise Invalid(f"--user is for mem0's history, and this is read as {reader.description}")
    if reader is documents.READER:
        options = _for_a_document(options)
    elif options.valid_from is not None or options.known_as is not None:
        raise Invalid(
            f"--valid-from and --as are for --format document, and this is read as {reader.description}"
        )
    with _staged(source, reader, options) as found:
        yield found


@contextmanager
def _staged(
    source: Source, reader: Reader, options: Options, others: frozenset[int] = frozenset()
) -> Iterator["CheckedImport"]:
    try:
        with (
            closing(Staging(options.chunk_records, drops_absent_sources=reader.is_store)) as staging,
            closing(Vanished(source, reader, options)) as vanished,
        ):
            found = CheckedImport(source, reader, options, staging, vanished)
            found.read(others)
            yield found
    except sqlite3.OperationalError as error:
        raise Unavailable(f"the temporary folder cannot hold the import ({error}): set TMPDIR") from None


def _for_a_document(options: Options) -> Options:
    """What has gone from a document ends when this version of it takes effect."""
    with placed("--valid-from"):
        start = None if options.valid_from is None else dates.parse(options.valid_from, options)
    return replace(options, valid_from=start, expire_gone=True)


class CheckedImport:
    def __init__(
        self, source: Source, reader: Reader, options: Options, staging: Staging, vanished: Vanished
    ) -> None:
        self._source, self._reader, self._options = source, reader, options
        self._staging, self._vanished = staging, vanished
        self._restricted = 0
        self._has_damage = False
        self._unless_held = ""
        self._skips = Skips()
        self._preview: list[Preview] = []
        self._agents: set[str] = set()
        self._choices: list[Either] = []
        # Whether a failure leaves part of it in the ledger.
        self.has_written = False

    def _items(self, others: frozenset[int]) -> Iterator[Entry | Skip | Note]:
        for item in self._reader.read(self._source, self._options):
            if isinstance(item, Either):
                yield from item.other if len(self._choices) in others else item.usual
                self._choices.append(item)
            else:
                yield item

    def read(self, others: frozenset[int]) -> None:
        """`others` are the indexes of the choices to read the other way."""
        for item in self._items(others):
            if isinstance(item, Note):
                self._source.note(item.text)
                self._vanished.heed(item)
            elif isinstance(item, Skip):
                self._skips.add(item)
                self._vanished.spare(item)
            else:
                with placed(item.place):
                    self._add(item)
        self._staging.finish()
        for what, count in self._staging.dropped.items():
            self._source.note(_DROPPED[what].format(count))

    def _add(self, entry: Entry) -> None:
        versions = with_times_read(entry, self._options)
        try:
            prepared = prepare(entry, versions, self._reader, self._options)
        except (Invalid, TooLarge) as error:
            if not self._reader.is_store:
                raise
            # Nobody can be asked to repair another program's store.
            self._skips.add(Skip(entry.place, str(error) if entry.fields.get("text") else "no text"))
            return
        self._staging.add(prepared)
        if agent := prepared.provenance.get("agent"):
            self._agents.add(agent)
            if len(self._agents) > MAX_AGENTS:
                raise TooLarge(f"the input is over the limit of {MAX_AGENTS:,} agents")
        if not self._has_damage and (
            note := advice.on_damage(prepared.provenance["place"], prepared.record["text"])
        ):
            self._has_damage = True
            self._source.note(note)
        self._restricted += bool(entry.grants)
        self._unless_held = entry.unless_held or self._unless_held
        if len(self._preview) < _PREVIEWED:
            self._preview.append(Preview.of(prepared))

    def write(self, ledger: Ledger, *, dry_run: bool = False, progress: Progress | None = None) -> Report:
        store = self._vanished.store or "a pipe"
        if not (others := cut_otherwise(ledger, store, self._choices, self._reader, self._options)):
            return self._write(ledger, dry_run, progress)
        with _staged(self._source, self._reader, self._options, others) as again:
            try:
                return again._write(ledger, dry_run, progress)
            finally:
                self.has_written = again.has_written

    def _write(self, ledger: Ledger, dry_run: bool, progress: Progress | None) -> Report:
        me = ledger.whoami()
        is_unrestricted = "" in me.read and "" in me.write
        self._vanished.begin(ledger)
        link_rewordings(ledger, self._source, self._staging, self._vanished)
        # One chunk is checked by the call that writes it.
        if (
            not dry_run
            and (self._staging.needs_ledger or not is_unrestricted)
            and self._staging.has_many_chunks
        ):
            for chunk in self._staging.chunks():
                self._send(ledger, chunk, dry_run=True)
        counts = self._send_all(ledger, dry_run, progress or unreported)
        counts["unchanged"] += self._staging.repeats
        # An empty file is more often a failed export than a store with nothing left.
        expires = self._options.expire_gone and self._staging.count > 0
        gone = self._vanished.find(ledger, expires=expires, dry_run=dry_run)
        counts["ended"] += gone.expired
        return Report(
            **{name: counts[name] for name in COUNTS},
            gone=gone.current,
            first_gone=gone.first,
            format=self._reader.name,
            description=self._reader.description,
            agents=sorted(self._agents) if me.role != "agent" else [],
            skipped=self._skips.summary(),
            notes=[
                *advice.on_restricted(ledger, me, self._restricted, set(map(agent_for, FORMATS))),
                *self._source.notes,
                *advice.on_erased_elsewhere(counts["erased_elsewhere"]),
                *advice.on_gone(gone, self._options, self._staging.count, dry_run),
            ],
            dry_run=dry_run,
            preview=self._preview if dry_run else [],
        )

    def _note_writing(self, done: int, total: int) -> None:
        self.has_written = True

    def _send_all(self, ledger: Ledger, dry_run: bool, progress: Progress) -> Counter[str]:
        counts: Counter[str] = Counter()
        for chunk in self._staging.chunks():
            # In a dry run the ledger has not kept the earlier chunks, so it is shown what matters of them.
            if dry_run and self._staging.has_many_chunks and (earlier := self._staging.like(chunk)).turns:
                counts.subtract(_counts(self._send(ledger, earlier, dry_run=True)))
                chunk = earlier + chunk
            result = self._send(ledger, chunk, dry_run=dry_run)
            self.has_written = self.has_written or not dry_run
            self._vanished.saw(result.memories)
            counts.update(_counts(result))
            for index in result.passed_over:
                self._skips.add(Skip(chunk.provenance[index]["place"], self._unless_held))
            progress(chunk.turns[-1], self._staging.count)
        return counts

    def _send(self, ledger: Ledger, chunk: Chunk, *, dry_run: bool = False) -> ImportedRecords:
        provenance = [Provenance.model_validate(each) for each in chunk.provenance]
        result = ledger.import_records(
            chunk.records,
            provenance=provenance,
            store=self._vanished.store,
            progress=self._note_writing,
            dry_run=dry_run,
        )
        self._staging.answered(chunk, result.memories, result.left_out)
        return result


def _counts(result: ImportedRecords) -> dict[str, int]:
    return {name: getattr(result, name) for name in (*COUNTS, "erased_elsewhere")}
