"""`mnemolog worker`, the process that folds a cluster's log, and `recover`, for when it has stopped."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli import worker_processors as processors
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.logs import log_format_option, logging_to_stderr

if TYPE_CHECKING:
    from mnemolog.storage.database import Database
    from mnemolog.storage.kafka.address import KafkaAddress

_CALL_SECONDS = 20.0
# After each statement, a short fold waits this long for the interpreter while a long one computes.
_SWITCH_SECONDS = 0.0005
_ENDINGS = (signal.SIGTERM, signal.SIGINT)


@verb()
@click.option(
    "--partitions",
    type=click.IntRange(1, 10_000),
    help="Give the topic at least this many: the most workers that can share it.  [default: 4, if it is new]",
)
@click.option(
    "--replication",
    type=click.IntRange(1, 100),
    help="Copies of a new topic.  [default: 3, or one a broker if there are fewer]",
)
@click.option(
    "--health-port",
    type=click.IntRange(0, 65535),
    help="Serve /healthz, /readyz and /metrics on this port. 0 takes any free one.",
)
@click.option("--health-host", default="127.0.0.1", show_default=True, help="The address for --health-port.")
@click.option(
    "--only",
    type=click.Choice(["fold", "processors"]),
    envvar="MNEMOLOG_WORKER_ONLY",
    help="Do one of its two jobs, so as to scale them apart.  [MNEMOLOG_WORKER_ONLY]",
)
@click.option("--with-parent", is_flag=True, hidden=True)
@log_format_option
def worker(
    cli: Invocation,
    partitions: int | None,
    replication: int | None,
    health_port: int | None,
    health_host: str,
    only: str | None,
    with_parent: bool,
    log_format: str,
) -> None:
    """Fold a cluster's log, and run its stream processors.

    Runs until stopped, and creates the topic and the tables if they are missing. The stream processors
    run in a process of their own, so that they slow no write. Start several to share the work.

    \b
    Example:
      mnemolog worker --ledger kafka://localhost:9092 --database postgresql://localhost/memory
    """
    if not health_host:  # Most likely an unset shell variable.
        raise click.BadParameter("it is empty", param_hint="--health-host")
    with ExitStack() as stack:
        stack.enter_context(logging_to_stderr(log_format, "mnemolog.worker"))
        address, database = stack.enter_context(_cluster(cli, "a worker"))
        if only == "processors":
            if health_port is not None:
                raise click.UsageError(
                    "--health-port is for a worker that folds: it reports the processors' lag"
                )
            judging = stack.enter_context(processors.judging(cli.settings, address, with_parent=with_parent))
            stack.enter_context(_stopping_on_signals(judging.stop))
            judging.run()
            return
        from mnemolog.processors.worker.service import Worker

        running = Worker(address, database, partitions=partitions, replication=replication)
        if health_port is not None:
            from mnemolog.interfaces.http.worker_health import serving_health

            stack.enter_context(serving_health(running.vitals, health_host, health_port))
        if only is None:
            stack.enter_context(processors.in_a_child(cli.settings, log_format, running.vitals))
        stack.enter_context(_stopping_on_signals(running.stop))
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        running.run()


@verb()
@click.option("--accept-loss", is_flag=True, help="Go on without events or keys that are gone.")
def recover(cli: Invocation, accept_loss: bool) -> None:
    """Bring a cluster's database and topic back into step.

    For when workers stop because the database was restored to an earlier time, or the topic has
    lost events. It folds the log to its end. If anything would be lost, it says what and stops there.

    \b
    Example:
      mnemolog recover --ledger kafka://localhost:9092 --database postgresql://localhost/memory
    """
    with _cluster(cli, "recover") as (address, database):
        from mnemolog.processors.upkeep import recovery
        from mnemolog.storage.kafka.client import KafkaClient

        with closing(KafkaClient(address, _CALL_SECONDS)) as log, terminal.progress("Recovering"):
            recovered = recovery.recover(database, log, accept_loss=accept_loss)
    cli.show(asdict(recovered), _recovered)


@contextmanager
def _cluster(cli: Invocation, who: str) -> "Iterator[tuple[KafkaAddress, Database]]":
    from mnemolog.storage.kafka.address import KafkaAddress
    from mnemolog.storage.keyring import Keyring
    from mnemolog.storage.postgres import open_postgres

    given = cli.settings
    if not (given.ledger and given.database):
        raise click.UsageError(f"{who} needs --ledger (a kafka:// address) and --database")
    keyring, address = Keyring.load(given.master_key_file), KafkaAddress.parse(given.ledger)
    database = open_postgres(given.database, timeout=_CALL_SECONDS, keyring=keyring)
    try:
        with closing(database):
            yield address, database
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"{who} needs Mnemolog's extra `cluster`, and {error.name} is not installed"
        ) from None


@contextmanager
def _stopping_on_signals(stop_work: Callable[[], None]) -> Iterator[None]:
    def stop(*_: object) -> None:
        # A second signal ends the process at once, which is safe: a batch commits whole or not at all.
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_DFL)
        stop_work()

    before = {ending: signal.signal(ending, stop) for ending in _ENDINGS}
    try:
        yield
    finally:
        for ending, handler in before.items():
            signal.signal(ending, handler)


def _recovered(result: dict[str, Any]) -> Iterator[str]:
    yield f"Folded {views.count(result['folded'], 'event')}. Workers can start."
    if result["erased"]:
        yield f"Erased {views.count(result['erased'], 'event')} that had no key."
    if result["set_aside"]:
        yield f"Set aside {views.count(result['set_aside'], 'record')} of no known space."
    if result["cut_partitions"]:
        yield f"Partitions {result['cut_partitions']} have lost events."
    if result["baselines"]:
        yield from terminal.paragraph(
            f"The logs of these spaces now begin with a baseline: {', '.join(result['baselines'])}. "
            "Back each up, to a new folder."
        )
