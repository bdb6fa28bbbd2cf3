"""The processes that are measured, and the environment in which the peers run."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
_PINS = Path(__file__).with_name("peers.txt")
_LOADS_EXTENSIONS = (
    "import sqlite3, sys, ensurepip; sqlite3.Connection.enable_load_extension;"
    " assert sys.version_info >= (3, 11)"
)


def environment(**more: str) -> dict[str, str]:
    """With every telemetry off, and no setting that would point Mnemolog at a real ledger."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MNEMOLOG_")}
    quiet = {
        # Judging the backlog of a load would take turns with whatever is timed next.
        "MNEMOLOG_BACKGROUND": "off",
        "MEM0_TELEMETRY": "False",
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
    }
    return kept | quiet | more


def mnemolog_command(ledger: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "mnemolog", *map(str, arguments), "--ledger", str(ledger)]


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Waits for it. A child's peak starts from its parent's, so the caller must not have grown."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def peers_python(folder: Path) -> Path:
    """Installs the pinned peers in `folder`, unless they are there."""
    python, installed = folder.absolute() / "bin" / "python", folder / _PINS.name
    if not installed.exists() or installed.read_text() != _PINS.read_text():
        print(f"Installing the peers into {folder}", file=sys.stderr)
        subprocess.run([_python_for_peers(), "-m", "venv", folder], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", "--requirement", _PINS]
        subprocess.run([python, "-m", "pip", *install], check=True)
        shutil.copy(_PINS, installed)
    return python


def _python_for_peers() -> str:
    others = (shutil.which("python3", path=folder) for folder in os.get_exec_path())
    for python in (sys.executable, *filter(None, others)):
        if not subprocess.run([python, "-c", _LOADS_EXTENSIONS], capture_output=True).returncode:
            return python
    sys.exit("LangGraph's store needs a Python 3.11 or later that loads SQLite extensions: put one on PATH")


def cpu_seconds(pid: int) -> float:
    """Of a process, and of its children that have ended. It needs Linux."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def children_cpu_seconds(pid: int) -> float:
    """Of those that are running."""
    total = 0.0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if stat.read_text().rpartition(")")[2].split()[1] == str(pid):
                total += cpu_seconds(int(stat.parent.name))
    return total
