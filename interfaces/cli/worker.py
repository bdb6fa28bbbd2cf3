"""`mnemolog worker`: the process that folds a cluster's log."""

import logging

import click

from mnemolog.events.errors import MnemologError


@click.command()
@click.option(
    "--ledger",
    envvar="MNEMOLOG_LEDGER",
    show_envvar=True,
    required=True,
    metavar="URL",
    help="The log: kafka://host:9092[,host2:9092][/topic].",
)
@click.option(
    "--database",
    envvar="MNEMOLOG_DATABASE",
    show_envvar=True,
    required=True,
    metavar="URL",
    help="The database: postgresql://user:password@host:5432/name.",
)
@click.option(
    "--partitions",
    type=click.IntRange(1, 10_000),
    default=4,
    show_default=True,
    help="Partitions of a new topic: the most workers that can share it.",
)
@click.option(
    "--replication",
    type=click.IntRange(1, 100),
    help="Copies of a new topic.  [default: 3, or one a broker if there are fewer]",
)
def worker(ledger: str, database: str, partitions: int, replication: int | None) -> None:
    """Fold a cluster's Kafka log into PostgreSQL, until stopped.

    Creates the topic and the tables if they are missing. Start several to share the work.

    \b
    Example:
      mnemolog worker --ledger kafka://localhost:9092 --database postgresql://localhost/memory
    """
    try:
        from mnemolog.processors.worker import run_worker
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"a worker needs Mnemolog's extra `cluster`, and {error.name} is not installed"
        ) from None

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("mnemolog.worker").setLevel(logging.INFO)
    try:
        run_worker(ledger, database, partitions=partitions, replication=replication)
    except MnemologError as error:
        raise click.ClickException(f"{error} ({error.code})") from None
