"""How much memory do `mnemolog backup` and `mnemolog restore` need? Each runs in a process of its own.

    python benchmarks/backup_memory.py [--events N] [--ledger kafka://... --database postgresql://...]

Builds an embedded ledger, backs it up and restores it. With a cluster, it also restores into a new space
there, and backs that up. Fails if any peak is 256 MB or more, or a copy has another chain head.
"""

import argparse
import json
import multiprocessing
import os
import random
import secrets
import string
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_MB = 256
CHUNK = 1000


def build(folder: Path, events: int) -> None:
    """Notes of 25 words. A tenth derive from another, a tenth replace a key's value, and some are erased."""
    import mnemolog

    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]

    def record(number: int, first: int) -> dict[str, object]:
        fields: dict[str, object] = {
            "text": " ".join(chance.choices(words, k=25)),
            "ref": str(number),
            "scope": f"clients/{number % 50}",
            "source": f"message:{number}",
            "subjects": [f"person {number % 1999}"],
        }
        if number % 10 == 3 and number > first:
            fields["derived_from"] = [str(number - 1)]
        elif number % 10 == 7:
            fields["key"] = f"slot {number % 5000}"
        return fields

    with mnemolog.open(folder, embedder="none") as ledger:
        while (done := ledger.status().position) < events - 1:
            ledger.remember_many([record(n, done) for n in range(done, min(done + CHUNK, events - 1))])
        if done < events:
            ledger.erase(scope="clients/2")


def measure(label: str, *arguments: object) -> tuple[float, str]:
    """Run a verb. Returns its peak resident memory in MB, and the chain head that it reports."""
    command = [sys.executable, "-m", "mnemolog", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    result = json.loads(output)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    print(
        f"{label:18} {result['position']:,} events  peak {megabytes:4.0f} MB  {cpu:4.0f} s of CPU", flush=True
    )
    return megabytes, result["head"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=200_000)
    parser.add_argument("--keep", type=Path, help="a folder to build the ledger in, and to reuse next time")
    parser.add_argument("--ledger", help="a cluster with a running worker; a space is added")
    parser.add_argument("--database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source, backup = options.keep or Path(scratch, "source"), Path(scratch, "backup")
        # Elsewhere, because a child's peak starts from its parent's.
        builder = multiprocessing.Process(target=build, args=(source, options.events))
        builder.start()
        builder.join()
        if builder.exitcode:
            sys.exit("building the ledger failed")
        results = [
            measure("embedded backup", "backup", backup, "--ledger", source),
            measure("embedded restore", "restore", backup, "--ledger", Path(scratch, "copy")),
        ]
        if options.ledger:
            space = f"backup-memory-{secrets.token_hex(4)}"
            cluster = ["--ledger", options.ledger, "--database", options.database, "--space", space]
            results.append(measure("cluster restore", "restore", backup, *cluster))
            results.append(measure("cluster backup", "backup", Path(scratch, "again"), *cluster))
    peaks, heads = zip(*results, strict=True)
    if len(set(heads)) > 1:
        sys.exit("the copies have different chain heads")
    sys.exit(0 if max(peaks) < TARGET_MB else 1)


if __name__ == "__main__":
    main()
