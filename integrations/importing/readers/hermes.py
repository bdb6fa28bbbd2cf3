"""Reads a Hermes home: its two memory files, its facts, its skills and, on request, its transcripts."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.cuts import ids_of
from mnemolog.integrations.importing.entries import Either, Entry, Item, Note, Options, Reader, Skip
from mnemolog.integrations.importing.readers import files, hermes_facts, hermes_transcripts, markdown, pages
from mnemolog.integrations.importing.readers.hermes_entries import is_one_entry, split_hermes
from mnemolog.integrations.importing.source import Source

_MEMORY_FILES = ("MEMORY.md", "USER.md")
_LEFT_OUT = {
    "SOUL.md": "persona and instructions, which stay with the host",
    "pending": "writes that Hermes has not had approved",
}


def _recognises(source: Source) -> bool:
    if not source.path.is_dir():
        is_facts = source.path.name == hermes_facts.FILE_NAME
        return is_facts or _is_memory_file(source) or source.has_tables(hermes_transcripts.TABLES)
    if _skills_above(source) or any((source.path / "memories" / name).is_file() for name in _MEMORY_FILES):
        return True
    if (source.path / "memory").is_dir():  # OpenClaw's daily notes.
        return False
    if present := [source / name for name in _MEMORY_FILES if (source.path / name).is_file()]:
        with suppress(Invalid):  # It is counted when it is read.
            return any(map(_is_memory_file, present))
        return source.path.resolve().name == "memories"
    has_settings = any((source.path / name).is_file() for name in ("config.yaml", "state.db"))
    return has_settings and any((source.path / name).is_dir() for name in ("skills", "memories"))


def _skills_above(source: Source) -> Path | None:
    """A home's folder of skills, if this is that or within it."""
    path = source.path.resolve()
    for folder in (each for each in (path, *path.parents) if each.name == "skills"):
        marks = ("skills/.bundled_manifest", "memories", "state.db", "config.yaml")
        if any((folder.parent / mark).exists() for mark in marks) and any(path.rglob("SKILL.md")):
            return folder
    return None


def _is_memory_file(file: Source) -> bool:
    if not files.is_markdown(file):
        return False
    is_in_place = file.path.name in _MEMORY_FILES and file.path.resolve().parent.name == "memories"
    return is_in_place or any(line.strip() == "§" for line in file.text().split("\n"))


def _read(source: Source, options: Options) -> Iterator[Item]:
    if source.path.name == hermes_facts.FILE_NAME:
        yield from hermes_facts.read(source)
        return
    if not source.path.is_dir():
        yield from hermes_transcripts.read(source) if source.is_database else _memories(source)
        return
    if skills := _skills_above(source):
        yield from _skills_alone(source, skills)
        return
    folder = source / "memories" if (source.path / "memories").is_dir() else source
    for file in (folder / name for name in _MEMORY_FILES):
        if file.path.is_file():
            yield from files.if_readable(file, _memories)
    if (facts := source / hermes_facts.FILE_NAME).path.is_file():
        yield from files.if_sound(facts, hermes_facts.read)
    yield from _skills(source / "skills", source / "skills")
    if (database := source / "state.db").path.is_file():
        unasked = Skip(database.name, "conversations: --transcripts imports them")
        yield from files.if_sound(database, hermes_transcripts.read) if options.transcripts else [unasked]
    elif options.transcripts:
        yield Note("There is no state.db, so there are no transcripts.")
    yield from (Skip(name, why) for name, why in _LEFT_OUT.items() if (source.path / name).exists())
    if (source.path / "profiles").is_dir():
        yield Note("Each folder in profiles/ is a home of its own: import it with a --scope of its own.")


def _memories(file: Source) -> Iterator[Item]:
    name = file.path.name

    def describe(part: markdown.Entry, place: str) -> Entry:
        subjects = ["user"] if name == "USER.md" else None
        return Entry(place, files.plain_fields(part, f"hermes:{name}") | {"subjects": subjects})

    def items(split: markdown.Split) -> list[Entry | Skip]:
        return list(files.entries_of(name, split, describe))

    text = file.text()
    whole = split_hermes(text, has_one_entry=True)
    if not whole.entries:
        yield from items(split_hermes(text))
        return
    # The first entry once stood alone, with no § to say that it is one.
    lines, (first, *later) = markdown.lines_of(text), whole.entries
    end = next((at for at, line in enumerate(lines) if line.strip() == "§"), len(lines))
    parts = markdown.split_markdown("\n".join(lines[:end]))
    usual, other = items(whole), items(markdown.Split(parts.entries + later, parts.omitted))
    if first.last_line > end or (later and later[0].first_line <= end) or parts.entries == [first]:
        yield from items(split_hermes(text))
        return
    if end == len(lines) and not is_one_entry(text):
        usual, other = other, usual
    both = set(ids_of(usual)) & set(ids_of(other))
    yield Either(_without(usual, both), _without(other, both), ids_of(_without(other, both)))
    yield from (each for each in usual if isinstance(each, Entry) and each.id in both)


def _without(items: list[Entry | Skip], ids: set[str]) -> list[Entry | Skip]:
    return [each for each in items if not (isinstance(each, Entry) and each.id in ids)]


def _skills_alone(source: Source, skills: Path) -> Iterator[Item]:
    """They are known as in their home. Their folder may have been imported as any other of Markdown."""
    folder = replace(source, path=skills, name="skills")
    within = folder / source.path.resolve().relative_to(skills)
    for item in _skills(folder, within):
        if isinstance(item, Entry):
            name = item.place.removeprefix(f"{within.name}/")
            as_notes = ids_of(list(pages.read(name, (source / name).text(), name)))
            item = Either(
                [item], [Skip(item.place, "imported before, as Markdown notes")], as_notes, "markdown"
            )
        yield item


def _skills(folder: Source, within: Source) -> Iterator[Item]:
    manifest = folder / ".bundled_manifest"
    shipped = set(manifest.text().split()) if manifest.path.is_file() else set()
    found = [file for file in files.files_in(within) if file.path.is_file()]
    untouched: set[Path] = set()
    for file in (file for file in found if file.path.name == "SKILL.md"):
        for item in files.if_readable(file, lambda file: _skill(file, folder, shipped)):
            if isinstance(item, Skip) and not item.is_unread:
                untouched.add(file.path.parent)
            yield item
    for file in found:
        if file.path.name != "SKILL.md" and untouched.isdisjoint(file.path.parents):
            yield Skip(file.name, "a skill's supporting file")


def _skill(file: Source, folder: Source, shipped: set[str]) -> Iterator[Item]:
    front, body = files.front_matter(file.text())
    name = front.get("name", file.path.parent.name)
    if shipped and f"{name}:{_digest(file.path.parent)}" in shipped:
        yield Skip(file.name, "a skill that came with Hermes, unchanged")
        return
    title = f"{name}: {front['description']}".strip() if "description" in front else name
    text = f"{title}\n\n{body.strip()}".strip()
    categories = list(file.path.parent.relative_to(folder.path).parts[:-1])
    fields = {"text": text, "kind": "skill", "source": f"hermes:{file.name}", "tags": categories}
    yield Entry(file.name, fields, id=file.name)


def _digest(skill: Path) -> str:
    """As Hermes records it for each skill that it ships."""
    digest = hashlib.md5(usedforsecurity=False)
    with suppress(OSError):
        for path in sorted(path for path in skill.rglob("*") if path.is_file()):
            digest.update(bytes(path.relative_to(skill)))
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


READER = Reader("hermes", "Hermes memory", _recognises, _read)
