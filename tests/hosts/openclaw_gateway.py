"""A real OpenClaw gateway on loopback, whose model is a script."""

import json
import os
import secrets
import subprocess
import time

import httpx
from websockets.sync.client import connect

from deploy.services.processes import LOOPBACK, Process, free_ports

PATIENCE = 240


class Gateway:
    """The operator talks to it over WebChat, and each of `peers` over the A2A channel."""

    def __init__(self, command, folder, model, peers):
        self.home = folder / ".openclaw"
        self.workspace = self.home / "workspace"
        self.workspace.mkdir(parents=True)
        self.process = Process("OpenClaw", folder, detach=False)
        self._command, self._folder = command, folder
        [self._port] = free_ports(1)
        self._tokens = {name: secrets.token_hex(24) for name in ("operator", *peers)}
        (self.home / "openclaw.json").write_text(json.dumps(self._settings(model, peers)))
        self.environment = {
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "PATH": os.pathsep.join([str(command[0].parent), os.defpath]),
            "DO_NOT_TRACK": "1",
            "OPENCLAW_NO_AUTO_UPDATE": "1",
            "OPENCLAW_DISABLE_BONJOUR": "1",
            "OPENCLAW_NO_RESPAWN": "1",
            # Its first start would otherwise run npm, to fetch an optional native module.
            "OPENCLAW_DISABLE_BUNDLED_PLUGIN_POSTINSTALL": "1",
            # It starts only once, so a cache of compiled code would never be read.
            "NODE_DISABLE_COMPILE_CACHE": "1",
            "NODE_OPTIONS": "--max-semi-space-size=64",
            "MNEMOLOG_EMBEDDER": "none",
        }

    def _settings(self, model, peers):
        provider = {
            "baseUrl": f"http://{LOOPBACK}:{model.server_port}/v1",
            "apiKey": "unused",
            "api": "openai-completions",
            "models": [{"id": "scripted", "name": "scripted", "contextWindow": 200_000}],
        }
        return {
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(self._folder / "openclaw.log")},
            "cron": {"enabled": False},
            # Listing skills and building the other tools is most of what a turn would cost.
            "skills": {"load": {"watch": False}},
            "tools": {"allow": ["ls", "mnemolog"]},
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": self._port,
                "auth": {"mode": "token", "token": self._tokens["operator"]},
                "controlUi": {"enabled": False},
            },
            "models": {
                "mode": "replace",
                "catalogRefresh": {"enabled": False},
                "providers": {"local": provider},
            },
            "agents": {
                "defaults": {
                    "model": "local/scripted",
                    "skipBootstrap": True,
                    "skills": [],
                    "heartbeat": {"every": "0m"},
                }
            },
            "channels": {
                "a2a": {"enabled": True, "peers": {name: {"token": self._tokens[name]} for name in peers}}
            },
            "plugins": {"allow": ["a2a"], "slots": {"memory": "none"}},
        }

    def start(self):
        self.process.launch([*self._command, "gateway", "run"], env=self.environment, cwd=self._folder)
        self.process.wait_until(lambda: "[gateway] ready" in self.process.output(), timeout=PATIENCE)

    def warm_up(self, peer):
        """OpenClaw's first upkeep of its sessions locks its state. A turn fails if that lasts long."""
        deadline = time.monotonic() + PATIENCE
        while not (task := self._send(peer, "Hello"))["artifacts"]:
            assert "owns state-lifecycle" in str(task["status"]) and time.monotonic() < deadline, task

    def close(self):
        self.process.stop()

    def children(self, running):
        table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
        rows = (line.split(maxsplit=2) for line in table.splitlines() if running in line)
        return [int(pid) for pid, parent, _ in rows if int(parent) == self.process.pid]

    def chat(self, conversation, text, *, scope="operator.admin"):
        """What the operator is told in reply."""
        with connect(f"ws://{LOOPBACK}:{self._port}", proxy=None, max_size=None) as socket:

            def request(method, **params):
                socket.send(json.dumps({"type": "req", "id": method, "method": method, "params": params}))
                answer = receive(lambda frame: frame.get("id") == method)
                assert answer["ok"], answer
                return answer["payload"]

            def receive(is_wanted):
                while not is_wanted(frame := json.loads(socket.recv(PATIENCE))):
                    pass
                return frame

            request(
                "connect",
                minProtocol=4,
                maxProtocol=4,
                client={"id": "cli", "version": "1", "platform": "linux", "mode": "cli"},
                role="operator",
                scopes=[scope],
                auth={"token": self._tokens["operator"]},
            )
            run = secrets.token_hex(8)
            request("chat.send", sessionKey=f"agent:main:{conversation}", message=text, idempotencyKey=run)
            last = receive(lambda frame: _ends(frame, run))["payload"]
        assert last["state"] == "final", last
        return "".join(part.get("text", "") for part in last.get("message", {}).get("content", ()))

    def task(self, peer, text):
        """What a peer is told in reply."""
        task = self._send(peer, text)
        assert task["artifacts"], task["status"]
        return task["artifacts"][0]["parts"][0]["text"]

    def _send(self, peer, text):
        message = {"messageId": secrets.token_hex(8), "role": "ROLE_USER", "parts": [{"text": text}]}
        answer = httpx.post(
            f"http://{LOOPBACK}:{self._port}/a2a/v1",
            headers={"Authorization": f"Bearer {self._tokens[peer]}"},
            json={"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}},
            timeout=PATIENCE,
            trust_env=False,
        ).json()
        return answer["result"]["task"]


def _ends(frame, run):
    payload = frame.get("payload", {})
    is_ours = frame.get("event") == "chat" and payload["runId"] == run
    return is_ours and payload["state"] in ("final", "error", "aborted")
