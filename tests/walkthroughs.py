"""Runs a page's shell examples in a real bash, whose `mnemolog` is answered by this process.

Starting Python for each line would cost far more. tests/cli runs the command as a process too.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from click.testing import CliRunner

from mnemolog.interfaces.cli import main

# A block that is fenced as `sh tested`, and the `text` block straight after it that shows its output.
_STEP = re.compile(r"(?ms)^```sh tested\n(.*?)^```\n(?:\n?```text\n(.*?)^```)?")
_IDS_AND_TIMES = re.compile(r"\b([a-z]_)[0-9a-f]{16}\b|\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|\+00:00))?")
_PRELUDE = """
set -euo pipefail
mnemolog() {{
    local call status
    call=$(mktemp -d "{calls}/XXXXXX")
    printf '%s\\0' "$@" > "$call/arguments"
    env -0 > "$call/environment"
    if [[ " $* " == *" - "* ]]; then cat; fi > "$call/stdin"
    echo "$call" >&{ask}
    read -r status <&{answer}
    cat "$call/stdout"
    cat "$call/stderr" >&2
    return "$status"
}}
"""


def steps_of(page):
    """Each example's commands, and the output that the page shows for them."""
    return _STEP.findall(page.read_text(encoding="utf-8"))


def run(scripts):
    """What each script printed. They share one shell, and stop at the first failure."""
    asked, ask = os.pipe()
    answer, answers = os.pipe()
    with tempfile.TemporaryDirectory() as calls, tempfile.TemporaryFile() as output:
        script = _PRELUDE.format(calls=calls, ask=ask, answer=answer) + "printf '\\0'\n".join(scripts)
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        shell = subprocess.Popen(["bash", "-c", script], pass_fds=(ask, answer), **streams)
        os.close(ask)
        os.close(answer)
        with shell, os.fdopen(asked) as requests, os.fdopen(answers, "w") as replies:
            for call in requests:
                print(_invoke(Path(call.strip())), file=replies, flush=True)
        output.seek(0)
        printed = output.read().decode().split("\0")
    assert shell.returncode == 0, f"This failed:\n{scripts[len(printed) - 1]}\n{printed[-1]}"
    return printed


def _invoke(call):
    arguments = (call / "arguments").read_text(encoding="utf-8").split("\0")[:-1]
    variables = os.fsdecode((call / "environment").read_bytes()).split("\0")[:-1]
    environment = dict.fromkeys(os.environ) | dict(variable.split("=", 1) for variable in variables)
    stdin = (call / "stdin").read_bytes()
    result = CliRunner().invoke(main, arguments, stdin, environment, catch_exceptions=False)
    (call / "stdout").write_bytes(result.stdout_bytes)
    (call / "stderr").write_bytes(result.stderr_bytes)
    return result.exit_code


def lacking(shown, printed):
    """The lines shown that were not printed in that order. Ids, times and spacing may differ."""
    rest = iter(_lines(printed))
    return [line for line in _lines(shown) if line not in ("", "…") and line not in rest]


def _lines(text):
    plain = _IDS_AND_TIMES.sub(lambda found: found[1] or "TIME", text)
    return [" ".join(line.split()) for line in plain.splitlines()]
