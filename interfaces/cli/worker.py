"""`mnemolog worker`: the process that folds a cluster's log."""

import logging
import math

import click

from mnemolog.events.errors import MnemologError

_REPEAT_SECONDS = 30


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

    _log_to_stderr()
    try:
        run_worker(ledger, database, partitions=partitions, replication=replication)
    except MnemologError as error:
        raise click.ClickException(f"{error} ({error.code})") from None


def _log_to_stderr() -> None:
    last_shown: dict[tuple[str, int], float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        # While a broker is away, aiokafka reports each retry: a hundred lines a second.
        if not record.name.startswith("aiokafka"):
            return True
        origin = (record.name, record.lineno)
        if record.created - last_shown.get(origin, -math.inf) < _REPEAT_SECONDS:
            return False
        last_shown[origin] = record.created
        return True

    handler = logging.StreamHandler()
    handler.addFilter(is_news)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler])
    logging.getLogger("mnemolog.worker").setLevel(logging.INFO)
