"""One reader for each system that keeps an agent's memory."""

from mnemolog.integrations.importing.entries import Reader
from mnemolog.integrations.importing.readers import (
    chief_of_staff,
    claude_code,
    documents,
    hermes,
    hindsight,
    honcho,
    knowledge_graphs,
    lancedb,
    letta,
    mem0,
    notes,
    openclaw,
    openhermit,
)

# In the order that they are tried. The recipe lives in a Hermes home, whose files are named like OpenClaw's.
READERS: list[Reader] = [
    documents.READER,
    chief_of_staff.READER,
    hermes.READER,
    claude_code.READER,
    openclaw.READER,
    letta.READER,
    honcho.READER,
    hindsight.READER,
    lancedb.READER,
    knowledge_graphs.MCP_MEMORY,
    knowledge_graphs.GRAPHITI,
    mem0.READER,
    notes.READER,
    openhermit.READER,
]
