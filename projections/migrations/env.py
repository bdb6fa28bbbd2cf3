"""Alembic's entry point. `upgrade` supplies the connection and owns the transaction."""

from alembic import context

from mnemolog.projections.migrations import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True
)
context.run_migrations()
