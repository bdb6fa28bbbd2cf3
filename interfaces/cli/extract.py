"""`mnemolog extract`: memories from captured turns, through the user's own model."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import click
import tenacity

from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.storage.environment import setting

if TYPE_CHECKING:
    from mnemolog.integrations.extraction import Extracted, Extractor

_POLL_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 60


@verb()
@click.option(
    "--endpoint",
    required=True,
    envvar="MNEMOLOG_EXTRACT_ENDPOINT",
    metavar="URL",
    help="An OpenAI-compatible service. It is sent each turn.  [MNEMOLOG_EXTRACT_ENDPOINT]",
)
@click.option(
    "--model",
    required=True,
    envvar="MNEMOLOG_EXTRACT_MODEL",
    metavar="NAME",
    help="The model to ask.  [MNEMOLOG_EXTRACT_MODEL]",
)
@click.option("--scope", metavar="PATH", help="Only turns in this scope and below it.")
@click.option("--follow", is_flag=True, help="Go on as turns come, and wait out an outage, until stopped.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long the model may take over a turn.",
)
def extract(
    cli: Invocation, endpoint: str, model: str, scope: str | None, follow: bool, timeout: int
) -> None:
    """Have a model turn captured turns into memories that quote them.

    It acts as the agent `extractor`, or --actor, created on first use. The endpoint's key, if it needs
    one, is MNEMOLOG_EXTRACT_KEY. Exits with 1 if a turn failed; the next start tries that turn again.

    \b
    Example:
      mnemolog extract --endpoint http://127.0.0.1:11434/v1 --model my-model --follow
    """
    from mnemolog.integrations.extraction import ChatEndpoint, Extractor

    agent, cli.settings = cli.settings.actor or "extractor", replace(cli.settings, actor=None)
    key = setting("EXTRACT_KEY")
    with closing(ChatEndpoint(endpoint, model, key=key, timeout=timeout)) as chat:
        # Made when first needed, so that --follow also waits for a ledger that is down at the start.
        extractor = cache(lambda: Extractor(cli.ledger, chat, scope=scope, agent=agent))
        if follow:
            _follow(cli, extractor)
        results = list(extractor().run())
    failures = {result.turn: result.failure for result in results if result.failure}
    totals = {
        "turns": len(results) - len(failures),
        "memories": sum(len(result.memories) for result in results),
        "dropped": sum((Counter(result.dropped) for result in results), Counter[str]()),
        "failed": failures,
    }
    cli.show(totals, _totals)
    if failures:
        raise click.ClickException(f"{views.count(len(failures), 'turn')} failed: run it again to retry")


def _follow(cli: Invocation, extractor: "Callable[[], Extractor]") -> None:
    def say_why(state: tenacity.RetryCallState) -> None:
        cause = state.outcome and state.outcome.exception()
        terminal.note(f"Trying again in {state.upcoming_sleep:g} seconds: {cause}")

    @tenacity.retry(
        sleep=time.sleep,
        retry=tenacity.retry_if_exception_type((Unavailable, OutcomeUnknown)),
        wait=tenacity.wait_exponential(2 * _POLL_SECONDS, _LONGEST_PAUSE_SECONDS),
        before_sleep=say_why,
    )
    def catch_up() -> None:
        for result in extractor().run():
            cli.show(result, _line)
            sys.stdout.flush()

    while True:
        catch_up()
        time.sleep(_POLL_SECONDS)


def _line(result: "Extracted") -> Iterator[str]:
    done = f"kept {len(result.memories)}, {_dropped(result.dropped)}"
    yield f"{result.turn}  {f'failed: {result.failure}' if result.failure else done}"


def _totals(totals: dict[str, Any]) -> Iterator[str]:
    yield from (f"{turn}  failed: {why}" for turn, why in totals["failed"].items())
    turns = views.count(totals["turns"], "turn")
    yield f"Read {turns}: kept {totals['memories']}, {_dropped(totals['dropped'])}."


def _dropped(counts: dict[Any, int]) -> str:
    reasons = ", ".join(f"{count} {why.replace('_', ' ')}" for why, count in counts.items())
    return f"dropped {sum(counts.values())} ({reasons})" if counts else "dropped 0"
