"""Reads Letta's blocks and passages, as listed or in an agent file."""

from collections import Counter
from collections.abc import Iterator

from mnemolog.integrations.importing import json_values
from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader, Skip
from mnemolog.integrations.importing.readers.rows import Row, first_listed, scope_of
from mnemolog.integrations.importing.source import Source

_SHAPES = (
    {"agents", "blocks"},
    {"core_memory", "agent_type"},
    {"id", "label", "value", "limit"},
    {"id", "label", "value", "read_only"},
    {"id", "text", "archive_id"},
    {"id", "text", "embedding_config"},
)


def _recognises(source: Source) -> bool:
    fields = first_listed(source, "items")
    return source.path.suffix == ".af" or any(shape <= fields for shape in _SHAPES)


def _read(source: Source, options: Options) -> Iterator[Item]:
    for line, value in source.values():
        # An agent file that was saved from a response is JSON within a JSON string.
        top = Row.of(f"line {line}", json_values.parse(value) if isinstance(value, str) else value)
        for row in top.rows("items") if "items" in top else [top]:
            if "agents" in row or "core_memory" in row:
                yield from _agent_file(row)
            else:
                yield _block(row, row.required("id")) if "value" in row else _passage(row)


def _agent_file(file: Row) -> Iterator[Item]:
    """Its ids are numbered afresh in each file, so a block is known by its first agent and its label."""
    blocks = {block.required("id"): block for block in file.rows("blocks")}
    unused, users = (
        dict(blocks),
        Counter(id for agent in file.rows("agents") for id in set(agent.texts("block_ids"))),
    )
    for agent in file.rows("agents") if "agents" in file else [file]:
        name = agent.text("name") or agent.required("id")
        own = [*agent.rows("core_memory"), *agent.rows("memory_blocks")]
        for id in agent.texts("block_ids"):
            own += [unused.pop(id)] if id in unused else []
        for label, block in {block.required("label"): block for block in own}.items():
            yield _block(
                block,
                f"{name}/{label}",
                "agents" if users[block.text("id") or ""] > 1 else scope_of("agents", name),
            )
        if agent.values.get("messages"):
            yield Skip(f"{agent.place}, messages", "an agent file's conversation")
    yield from (Skip(block.place, "a block that no agent in the file uses") for block in unused.values())
    yield from (Skip(each.place, "a document that was attached to an agent") for each in file.rows("files"))


def _block(block: Row, id: str, scope: str | None = None) -> Entry:
    label = block.text("label")
    role = (label or "").removeprefix("system/").partition("/")[0]
    fields = {
        "text": block.text("value") or "",
        "kind": "instruction" if role == "persona" else None,
        "scope": scope,
        "source": f"letta:{id}",
        "subjects": ["user"] if role == "human" else None,
        "tags": [*filter(None, [label]), *block.texts("tags")],
        "metadata": block.metadata("description"),
    }
    return Entry(block.place, fields, id=id)


def _passage(row: Row) -> Entry:
    id = row.required("id")
    fields = {
        "text": row.text("text") or "",
        "scope": scope_of("archives", row.text("archive_id")),
        "source": f"letta:{row.text('file_name') or id}",
        "observed_at": row.text("created_at"),
        "tags": row.texts("tags"),
        "metadata": row.metadata(),
    }
    ended = row.values.get("is_deleted")
    return Entry(
        row.place, fields, id=id, ended="retracted" if ended else None, author=row.text("created_by_id")
    )


READER = Reader("letta", "Letta's memory", _recognises, _read)
