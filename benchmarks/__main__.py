"""Measures Mnemolog against its targets, beside other stores. docs/measurements.md gives the method.

Parts that are run one at a time add up to one report in the output folder.
"""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

from benchmarks import plot, report
from benchmarks.parts import PARTS, Setup
from benchmarks.processes import ROOT, peers_python

_PAGE = ROOT / "docs" / "measurements.md"
_RESULTS_IN_PAGE = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
_PLOT = "![Time taken by each store to write, load and search](measurements.svg)\n\n"
_NEED_PEERS = {"peers", "users", "large"}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:12} {part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all but `million`")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--rounds", type=int, default=3, help="how often `peers` runs each store")
    parser.add_argument(
        "--out", type=Path, default=ROOT / "build" / "benchmarks", help="its disk is measured"
    )
    parser.add_argument("--peers", type=Path, default=ROOT / "build" / "peers", help="their environment")
    parser.add_argument("--no-peers", action="store_true", help="compare only with bare SQLite")
    parser.add_argument("--publish", action="store_true", help="measure nothing: copy the report into docs/")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)!r}: choose from {', '.join(PARTS)}")
    if options.scale <= 0 or options.rounds < 1:
        parser.error("--scale and --rounds must be above zero")
    if options.publish and (options.parts or not (options.out / "results.json").exists()):
        parser.error("--publish takes no parts, and needs the results of an earlier run")
    options.parts = options.parts or [name for name in PARTS if name != "million"]
    return options


def _machine() -> str:
    processor = platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{os.cpu_count()} cores of {processor}, {platform.system()}, Python {platform.python_version()}"


def _measure(name: str, options: argparse.Namespace) -> report.Results:
    print(f"{name}: {PARTS[name].__doc__}", file=sys.stderr)
    peers = peers_python(options.peers) if name in _NEED_PEERS and not options.no_peers else None
    # Not the system's temporary folder, which may be in memory, where a sync costs nothing.
    with (
        tempfile.TemporaryDirectory(dir=options.out.resolve()) as scratch,
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        setup = Setup(Path(scratch), options.scale, options.rounds, peers)
        return process.submit(PARTS[name], setup).result() | {"machine": _machine()}


def main() -> None:
    options = _options()
    saved = options.out / "results.json"
    results = json.loads(saved.read_text()) if saved.exists() else {}
    if options.publish:
        figures = _PLOT + report.markdown(results, with_targets=False)
        page = _RESULTS_IN_PAGE.sub(lambda _: figures, _PAGE.read_text("utf-8"))
        _PAGE.write_text(page, "utf-8")
        _PAGE.with_suffix(".svg").write_text(plot.svg(results), "utf-8")
        return
    os.environ["MNEMOLOG_BACKGROUND"] = (
        "off"  # As in `environment`, for the parts that open a ledger themselves.
    )
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        results[name] = _measure(name, options)
        saved.write_text(json.dumps(results, indent=1))
        saved.with_suffix(".md").write_text(report.markdown(results), "utf-8")
        saved.with_suffix(".svg").write_text(plot.svg(results), "utf-8")
    print(report.markdown(results))


if __name__ == "__main__":
    main()
