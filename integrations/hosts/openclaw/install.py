"""Copies the plugin into OpenClaw's state folder, and allows it there."""

import json
import os
from importlib import resources
from pathlib import Path
from typing import Any

from mnemolog.integrations.hosts import shared_files, wording
from mnemolog.integrations.hosts.arguments import WORDS_FOR_NOTHING
from mnemolog.integrations.hosts.bridge import plugin_tools
from mnemolog.integrations.hosts.settings import HostSettings, write_privately

NAME = "mnemolog"
# Whoever holds the gateway's admin credential, in WebChat or the terminal interface.
TERMINAL_SENDER = "webchat:operator"

_BY_HAND = (
    f"  openclaw plugins enable {NAME}",
    f"  openclaw config set plugins.entries.{NAME}.hooks.allowConversationAccess true",
    f"If it has a list plugins.allow, add {NAME} to that first.",
)


# By default, OpenClaw has one transcript for all direct chats, which would carry one's memory to another.
_OWN_SESSIONS = "per-channel-peer"
_SHARED = (
    f"All senders share one transcript until you run: openclaw config set session.dmScope {_OWN_SESSIONS}"
)


def default_home() -> Path:
    if given := os.environ.get("OPENCLAW_STATE_DIR", "").strip():
        return Path(given)
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    name = ".openclaw" if profile in ("", "default") else f".openclaw-{profile}"
    return Path(os.environ.get("OPENCLAW_HOME", "").strip() or Path.home(), name)


def install(home: Path, bridge_command: list[str], settings: HostSettings) -> list[str]:
    folder = home / "extensions" / NAME
    _copy_plugin(folder, bridge_command, settings)
    elsewhere = os.environ.get("OPENCLAW_CONFIG_PATH") if home == default_home() else None
    config = Path(elsewhere).expanduser() if elsewhere else home / "openclaw.json"
    lines = [f"Installed the plugin in {folder}.", *_configure(config, settings)]
    if settings.sync_files and settings.people_only and settings.trust_senders:
        lines.append("OpenClaw loads MEMORY.md and USER.md for guests too, so they can see what is synced.")
    return [*lines, "Then restart OpenClaw's gateway."]


def _copy_plugin(folder: Path, bridge_command: list[str], settings: HostSettings) -> None:
    # OpenClaw wants every tool named in the manifest, and registered before anything can be awaited.
    tools = plugin_tools(read_only=settings.read_only)
    generated = {
        "package.json": {"name": NAME, "type": "module", "openclaw": {"extensions": ["./index.js"]}},
        "openclaw.plugin.json": {
            "id": NAME,
            "name": "Mnemolog",
            "description": "Shared memory that can be corrected, replayed and erased.",
            "activation": {"onStartup": True},
            "contracts": {"tools": [f"{NAME}_{tool['name']}" for tool in tools]},
            "configSchema": {"type": "object", "additionalProperties": False},
        },
        "installed.json": {
            "command": bridge_command,
            "words": wording.FOR_PLUGINS,
            "tools": tools,
            "nothing": sorted(WORDS_FOR_NOTHING),
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for source in (resources.files("mnemolog.integrations.hosts.openclaw") / "plugin").iterdir():
        if source.name.endswith(".js"):
            (folder / source.name).write_bytes(source.read_bytes())
    for name, content in generated.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", "utf-8")


def _configure(file: Path, settings: HostSettings) -> list[str]:
    """The file may be JSON5, or include others. Only OpenClaw itself can rewrite that safely."""
    try:
        text = shared_files.read(file) or "{}"
        config = json.loads(text)
        plugins = _allowing(config.get("plugins", {}))
        session = {"dmScope": _OWN_SESSIONS} | config.get("session", {})
    except (ValueError, AttributeError, TypeError):
        plugins = None
    if plugins is None or '"$include"' in text:
        by_hand = [*_BY_HAND, *([] if settings.trust_senders else [_SHARED])]
        return [f"Not active yet: {file} is not plain JSON, so it was left alone. Run:", *by_hand]
    wanted = config | {"plugins": plugins} | ({} if settings.trust_senders else {"session": session})
    if wanted != config:
        write_privately(file, json.dumps(wanted, indent=2, ensure_ascii=False) + "\n")
    lines = [f"Enabled it in {file}, with access to conversations."]
    if wanted.get("session") != config.get("session"):
        lines.append(f"Set session.dmScope to {_OWN_SESSIONS}, so each sender has their own transcript.")
    elif session["dmScope"] == "main" and not settings.trust_senders:
        lines.append(_SHARED)
    forbids_context = plugins["entries"][NAME]["hooks"].get("allowPromptInjection") is False
    if plugins.get("enabled") is False or NAME in plugins.get("deny", ()) or forbids_context:
        lines.append("Not active yet: plugins.enabled, plugins.deny or allowPromptInjection forbids it.")
    return lines


def _allowing(plugins: dict[str, Any]) -> dict[str, Any]:
    entries = plugins.get("entries", {})
    entry = entries.get(NAME, {})
    hooks = entry.get("hooks", {}) | {"allowConversationAccess": True}
    allowing = plugins | {"entries": entries | {NAME: entry | {"enabled": True, "hooks": hooks}}}
    # An empty list allows every plugin, and one name in it would shut the others out.
    if (allowed := plugins.get("allow")) and NAME not in allowed:
        allowing["allow"] = [*allowed, NAME]
    return allowing
