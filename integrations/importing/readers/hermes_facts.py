"""Reads the fact store of Hermes's `holographic` provider."""

from collections import defaultdict
from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Entry, Item, Skip
from mnemolog.integrations.importing.readers.rows import Row
from mnemolog.integrations.importing.source import Source

FILE_NAME = "memory_store.db"
_ABOUT = "SELECT fact_id, name FROM fact_entities JOIN entities USING (entity_id) ORDER BY entity_id"


def read(file: Source) -> Iterator[Item]:
    if not file.has_tables(["facts"]):
        yield Skip(file.path.name, "another memory provider's store")
        return
    has_entities = file.has_tables(["entities", "fact_entities"])
    about: defaultdict[int, list[str]] = defaultdict(list)
    with file.database() as database:
        for id, name in database.execute(_ABOUT) if has_entities else ():
            about[id].append(name)
        for values in map(dict, database.execute("SELECT rowid AS number, * FROM facts ORDER BY rowid")):
            row = Row(f"{file.path.name} fact {values['number']}", values)
            tags = [row.text("category") or "", *(row.text("tags") or "").split(",")]
            created = row.text("created_at")
            fields = {
                "text": row.text("content") or "",
                "source": f"hermes:fact/{values['number']}",
                "subjects": about[values["number"]],
                "tags": [tag for tag in dict.fromkeys(map(str.strip, tags)) if tag not in ("", "general")],
                # SQLite's own timestamps are UTC, and do not say so.
                "observed_at": f"{created}Z" if created and len(created) == 19 else created,
            }
            # Every store numbers its facts from 1.
            yield Entry(row.place, fields, id=f"fact\n{values['number']}\n{created}")
