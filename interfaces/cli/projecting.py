"""`mnemolog project`: what holds now, as a table in a database of your own."""

from contextlib import closing

import click

from mnemolog.integrations.sql_table import DEFAULT_TABLE, SqlTable
from mnemolog.interfaces.cli import views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.feed.results import Projected


@verb()
@click.argument("url", envvar="MNEMOLOG_PROJECT_URL")
@click.option("--table", default=DEFAULT_TABLE, show_default=True, metavar="NAME", help="The table to keep.")
@click.option("--name", metavar="NAME", help="Its name as a consumer, if not the table's and the database's.")
@click.option("--follow", is_flag=True, help="Keep it up to date, through outages too.")
@click.option(
    "--idle",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Follow until nothing has changed for this long.",
)
@click.option("--rebuild", is_flag=True, help="Empty it, and fill it again.")
def project(
    cli: Invocation, url: str, table: str, name: str | None, follow: bool, idle: float | None, rebuild: bool
) -> None:
    """Keep an SQL table of the memories that hold now.

    From then on, an erasure is incomplete until the table has applied it. To keep a password off the
    command line, give the URL as MNEMOLOG_PROJECT_URL.

    \b
    Examples:
      mnemolog project sqlite:///dashboard.db
      mnemolog project postgresql://reports@localhost/reports --follow
    """
    with closing(SqlTable(url, cli.ledger.space, table=table, name=name)) as view:
        is_missing = not view.exists()
        follows = follow or idle is not None
        cli.show(cli.ledger.project(view, follow=follows, idle=idle, rebuild=rebuild or is_missing), _summary)


def _summary(done: Projected) -> list[str]:
    return [
        f"{'Built' if done.rebuilt else 'Caught up'} to position {done.position}: "
        f"{views.memories_count(done.upserted)} written, {done.removed:,} removed"
    ]
