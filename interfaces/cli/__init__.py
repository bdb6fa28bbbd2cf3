"""The `mnemolog` command."""

from mnemolog.interfaces.cli.group import Verbs

# Each entry is "module.verb", under its heading in `--help`. A module is imported when its verb is used.
_SECTIONS = {
    "Write": [
        "writing.remember",
    ],
    "Read": [
        "reading.recall",
        "reading.show",
    ],
    "Operate": [
        "maintenance.index",
        "worker.worker",
    ],
}

_HELP = """Shared memory for AI agents that can be corrected, replayed and erased.

The options below may also follow a verb. `mnemolog VERB --help` explains each verb.

\b
Examples:
  mnemolog demo
  mnemolog remember "Release tests passed" --source ci:run-990
  mnemolog recall "release tests" --json
"""

main = Verbs("mnemolog", _SECTIONS, help=_HELP)
