"""Run Mnemolog through faults, and check that it lost nothing and doubled nothing."""

import logging
import os
import shutil
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from chaos import report
from chaos.running import Plan, Result, RunFailed
from chaos.workload import Pace
from deploy.services import kafka, postgres
from deploy.services.processes import ServiceError

# An embedded erasure rewrites the whole file, so there are fewer of those.
_FULL = {
    "embedded": Plan(seed=1, writes=10_000, faults=32, clients=4, pace=Pace(0.01, erasure_weight=1)),
    "cluster": Plan(seed=1, writes=100_000, faults=100, clients=12, pace=Pace(0.25, erasure_weight=2)),
}
_SHORT = {
    "embedded": Plan(seed=1, writes=300, faults=4, clients=3, pace=Pace(0.01, erasure_weight=6)),
    "cluster": Plan(seed=1, writes=500, faults=13, clients=8, pace=Pace(1.5, erasure_weight=6)),
}


@click.command(help=__doc__)
@click.argument("only", type=click.Choice(list(_FULL)), required=False)
@click.option("--short", is_flag=True, help="Each kind of fault once, with few writes.")
@click.option("--seed", type=int, help="Fixes the order of faults and each client's choices.  [default: 1]")
@click.option("--writes", type=click.IntRange(min=1), help="Go on until this many are accepted.")
@click.option("--faults", type=click.IntRange(min=1), help="How many.")
@click.option("--kind", "kinds", multiple=True, help="Only the faults with this in their names.")
@click.option("--resume-within", type=click.IntRange(min=1), help="Seconds after a fault.  [default: 15]")
@click.option(
    "--no-mount", is_flag=True, help="For a full disk, limit file sizes even where a tmpfs is allowed."
)
def main(only: str | None, short: bool, no_mount: bool, **options: object) -> None:
    targets = [only] if only else list(_FULL)
    if "cluster" in targets and (lacking := kafka.missing() + postgres.missing()):
        raise click.ClickException("this machine lacks " + "; ".join(lacking))
    _isolate()
    given = {name: value for name, value in options.items() if value is not None}
    for target in targets:
        plan = replace((_SHORT if short else _FULL)[target], **given)  # type: ignore[arg-type]
        folder = Path(tempfile.mkdtemp(prefix="mnemolog-chaos-"))
        print(
            f"\n{target}: seed {plan.seed}, {plan.writes:,} writes, {plan.faults} faults, in {folder}",
            flush=True,
        )
        kept = f"The history and the logs are in {folder}"
        try:
            result = _run(target, plan, folder, may_mount=not no_mount)
        except (RunFailed, ServiceError) as error:
            raise click.ClickException(f"{error}\n{kept}") from None
        result.check_resumed_within(plan.resume_within)
        print(*report.lines(result), sep="\n", flush=True)
        if result.violations:
            (folder / "violations.txt").write_text("".join(f"{a}: {b}\n" for a, b in result.violations))
            raise click.ClickException(kept)
        shutil.rmtree(folder)


def _isolate() -> None:
    """No setting may point a fault at a ledger that the run did not make."""
    for name in [name for name in os.environ if name.startswith(("MNEMOLOG_", "PG"))]:
        del os.environ[name]
    os.environ["MNEMOLOG_EMBEDDER"] = "none"
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    # Being told to end is handled like Ctrl-C, so that no process or mount is left behind.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)


def _run(target: str, plan: Plan, folder: Path, *, may_mount: bool) -> Result:
    if target == "embedded":
        from chaos import embedded_run

        return embedded_run.run(plan, folder, may_mount=may_mount)
    from chaos import cluster_run

    return cluster_run.run(plan, folder)


if __name__ == "__main__":
    main()
