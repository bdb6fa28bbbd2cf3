"""`mnemolog worker`: the process that folds a cluster's log."""

import logging
import math

import click

from mnemolog.interfaces.cli.invocation import Invocation, verb

_REPEAT_SECONDS = 30


@verb()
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
def worker(cli: Invocation, partitions: int, replication: int | None) -> None:
    """Fold a cluster's Kafka log into PostgreSQL.

    Runs until stopped, and creates the topic and the tables if they are missing. Start several
    to share the work.

    \b
    Example:
      mnemolog worker --ledger kafka://localhost:9092 --database postgresql://localhost/memory
    """
    ledger, database = cli.settings.ledger, cli.settings.database
    if not (ledger and database):
        raise click.UsageError("a worker needs --ledger (a kafka:// address) and --database")
    try:
        from mnemolog.processors.worker import run_worker
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"a worker needs Mnemolog's extra `cluster`, and {error.name} is not installed"
        ) from None

    _log_to_stderr()
    key_file = cli.settings.master_key_file
    run_worker(ledger, database, partitions=partitions, replication=replication, master_key_file=key_file)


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
