"""The projections. Every table here is rebuilt from the log and the vault.

An index that is searched by id or token leads with it, not with the space, so that no query
planner mistakes "scan the whole space" for a lookup.
"""

from typing import Any

import sqlalchemy as sa

from mnemolog.projections import rows
from mnemolog.projections.mapping import MappedTable
from mnemolog.storage.database import metadata
from mnemolog.storage.deflating import DeflatableText
from mnemolog.storage.sql import Token, partial_index


def _sparse_index(name: str, *columns: str, unless_null: str) -> sa.Index:
    return partial_index(name, *columns, where=f"{unless_null} IS NOT NULL")


def _link_table(name: str, *items: Any) -> sa.Table:
    return sa.Table(name, metadata, *items, sqlite_with_rowid=False)


def _key(name: str, type_: Any = Token) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True)


heads = MappedTable("heads", rows.HeadRow, ("space", "id"))

outcomes = MappedTable(
    "outcomes",
    rows.OutcomeRow,
    ("space", "position"),
    sa.Index("outcomes_by_id", "id", "space", unique=True),
    _sparse_index("outcomes_by_request", "request", "space", unless_null="request"),
)

IS_LIVE = "phase = 'live'"
# A query must repeat these word for word to use their indexes.
IS_DIRECTIVE = "kind = 'instruction' OR overrides <> ''"
IS_HELD_BY_ALIASES = "substr(holder, 1, 2) = 'n_'"
IS_ADMITTED_DIRECTIVE = f"({IS_DIRECTIVE}) AND phase <> 'pending'"

memories = MappedTable(
    "memories",
    rows.MemoryRow,
    ("space", "position"),
    sa.Index("memories_by_id", "id", "space", unique=True),
    sa.Index("memories_by_line", "line", "space", "phase", "true_until"),
    _sparse_index("memories_by_due", "space", "due", unless_null="due"),
    _sparse_index("memories_by_decision", "decision", "space", unless_null="decision"),
    partial_index("memories_that_direct", "space", "phase", where=IS_DIRECTIVE),
    partial_index("memories_that_direct_by_scope", "scope", "space", "position", where=IS_ADMITTED_DIRECTIVE),
    sa.Index("memories_by_scope", "scope", "space", "phase", "position"),
)

changes = MappedTable(
    "changes",
    rows.ChangeRow,
    ("space", "memory", "revision"),
    sa.Index("changes_by_position", "space", "position", "memory", "revision"),
)

actors = MappedTable("actors", rows.ActorRow, ("space", "id"))
policies = MappedTable("policies", rows.PolicyRow, ("space", "id"))
proposals = MappedTable(
    "proposals",
    rows.ProposalRow,
    ("id", "space"),
    sa.Index("proposals_by_state", "state", "space"),
    _sparse_index("proposals_by_erasure", "erasure", "space", unless_null="erasure"),
)
decisions = MappedTable(
    "decisions",
    rows.DecisionRow,
    ("space", "position"),
    sa.Index("decisions_by_id", "id", "space", unique=True),
)
erasures = MappedTable(
    "erasures",
    rows.ErasureRow,
    ("space", "position"),
    sa.Index("erasures_by_erasure", "erasure", "space"),
)

findings = MappedTable("findings", rows.FindingRow, ("id", "space"))
cases = MappedTable("erasure_cases", rows.CaseRow, ("space", "id"))
aliases = MappedTable("aliases", rows.AliasesRow, ("id", "space"))
holds = MappedTable("holds", rows.HoldRow, ("space", "id"))
retention = MappedTable("retention", rows.RetentionRow, ("space", "id"))
consumers = MappedTable("consumers", rows.ConsumerRow, ("space", "id"))

# The dependency index: every source that a memory has ever rested on.
lineage = _link_table("lineage", _key("parent"), _key("space", sa.Integer), _key("child"))

# `MemoryRow.guards` again, in a form that SQL can filter on.
guards = _link_table("guards", _key("space", sa.Integer), _key("memory", sa.BigInteger), _key("scope"))

# Each read of a decision. `record` is the envelope of its event, as JSON.
reads = sa.Table(
    "reads",
    metadata,
    _key("decision"),
    _key("space", sa.Integer),
    _key("position", sa.BigInteger),
    sa.Column("record", DeflatableText, nullable=False),
)

# Each memory that a read showed: as holding (`served`), or only mentioned. A read has many, so the memory
# and the decision go by their positions.
sightings = _link_table(
    "sightings",
    _key("memory", sa.BigInteger),
    _key("space", sa.Integer),
    _key("position", sa.BigInteger),
    sa.Column("decision", sa.BigInteger, nullable=False),
    sa.Column("snapshot", sa.BigInteger, nullable=False),
    sa.Column("served", sa.Boolean, nullable=False),
    sa.Index("sightings_by_decision", "decision", "space"),
)

votes = _link_table(
    "votes",
    _key("memory"),
    _key("space", sa.Integer),
    _key("decision"),
    _key("actor"),
    sa.Column("helpful", sa.Boolean, nullable=False),
)

# Which memory, decision, grant or policy uses each token. A token with no row here is retired.
uses = _link_table(
    "uses",
    _key("token"),
    _key("space", sa.Integer),
    _key("position", sa.BigInteger),
    _key("holder"),
    partial_index("uses_by_aliases", "token", "space", "holder", where=IS_HELD_BY_ALIASES),
)

# The later events and tokens that must go when their holder does, such as a retraction's reason.
holdings = _link_table(
    "holdings",
    _key("holder"),
    _key("space", sa.Integer),
    _key("position", sa.BigInteger),
    sa.Column("event", Token),
    sa.Column("tokens", Token, nullable=False),
)

retired = _link_table("retired", _key("token"), _key("space", sa.Integer))

# Every surviving payload, decrypted, as JSON. With the search index, the only plain text.
contents = sa.Table(
    "contents",
    metadata,
    _key("space", sa.Integer),
    _key("position", sa.BigInteger),
    sa.Column("body", sa.Text, nullable=False),
)

# How far the stream processors have read each space. Judging is idempotent, so losing this costs only time.
judged = sa.Table(
    "judged",
    metadata,
    _key("space", sa.Integer),
    sa.Column("position", sa.BigInteger, nullable=False),
    # Someone has asked for the memories of format 1 to be judged too.
    sa.Column("includes_format_1", sa.Boolean, nullable=False),
)

# What the rules alone determine, whichever keys survive.
RULE_TABLES: tuple[sa.Table, ...] = (
    heads.table,
    outcomes.table,
    memories.table,
    changes.table,
    actors.table,
    policies.table,
    proposals.table,
    decisions.table,
    erasures.table,
    findings.table,
    cases.table,
    aliases.table,
    holds.table,
    retention.table,
    consumers.table,
    lineage,
    guards,
    reads,
    sightings,
    votes,
    uses,
    holdings,
    retired,
)
