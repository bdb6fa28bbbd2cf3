"""The real Hermes gateway and agent loop, in an environment of their own, with a scripted model."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from deploy.services.processes import LOOPBACK, cache_folder, run
from tests.installing import quick_install

HERMES = "hermes-agent==0.19.0"
# Of the packages that it pins, those that its gateway and agent loop cannot start without.
NEEDS = ("openai==2.24.0", "psutil==7.2.2", "python-dotenv==1.2.2", "pyyaml==6.0.3", "requests==2.33.0")
ALLOWED = ("1", "2")


def hermes_python():
    """Installed once, into the user's cache. Hermes pins versions and takes names such as `tools`."""
    folder = cache_folder("hermes", HERMES, NEEDS, sys.version, sys.base_prefix)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "environment")
            venv.create(draft, symlinks=True)
            install = quick_install(draft)
            run("install what Hermes needs", [*install, *NEEDS], timeout=600)
            run("install Hermes", [*install, "--no-deps", HERMES], timeout=600)
            with suppress(OSError):  # Another run was first.
                draft.rename(folder)
    return folder / "bin" / "python"


class Hermes:
    """Telegram's users `ALLOWED` are on its allowlist. Messages enter where an adapter would pass them in."""

    def __init__(self, home, model):
        self.home, self.model = home, model
        self._url = f"http://{LOOPBACK}:{model.server_port}/v1"
        model = {"provider": "custom", "default": "scripted", "base_url": self._url, "api_key": "unused"}
        config = {
            "model": model | {"context_length": 200_000},
            "platform_toolsets": {"telegram": ["memory", "todo"]},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "approvals": {"destructive_slash_confirm": False},
            "auxiliary": {"title_generation": {"enabled": False}},
            "memory": {"nudge_interval": 0},
        }
        (home / "config.yaml").write_text(yaml.safe_dump(config))

    def __enter__(self):
        environment = {
            "HOME": str(self.home),
            "HERMES_HOME": str(self.home),
            "PATH": os.defpath,
            "DO_NOT_TRACK": "1",
            "TELEGRAM_ALLOWED_USERS": ",".join(ALLOWED),
        }
        command = [hermes_python(), "-P", Path(__file__).with_name("hermes_driver.py"), self._url]
        with (self.home / "stderr").open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(command, env=environment, cwd=self.home, text=True, **pipes)
        return self

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=60)
        finally:
            self._process.kill()

    def say(self, chat, text, *calls, user="1", internal=False):
        """The reply to a message, for which the model makes these tool calls."""
        self.model.calls.extend(calls)
        return self._ask(chat=chat, text=text, user=user, internal=internal)

    def type_at_terminal(self, command):
        return self._ask(terminal=command)

    def compact(self, chat):
        assert self._ask(compact=chat) > 0

    @contextmanager
    def falling_behind(self, chat):
        """Holds up the thread that hands a chat's finished turns to the provider, as a slow ledger does."""
        self._ask(stall=chat)
        try:
            yield
        finally:
            self._ask(resume=True)

    def kill_bridge(self):
        assert self._ask(kill_bridge=True) == 1

    def last(self, role):
        """What the model was last sent in this role."""
        return [each for each in self.model.requests[-1]["messages"] if each["role"] == role][-1]["content"]

    def whole_prompt(self):
        return json.dumps(self.model.requests[-1]["messages"], ensure_ascii=False)

    def _ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, (self.home / "stderr").read_text()
        return json.loads(answer)
