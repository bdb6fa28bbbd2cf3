"""Copies the plugin into a Hermes home, and selects it there."""

import io
import json
import os
import shlex
import sys
from importlib import resources
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from mnemolog.events.errors import Invalid
from mnemolog.integrations.hosts import shared_files, wording
from mnemolog.integrations.hosts.hermes.plugin import senders
from mnemolog.integrations.hosts.settings import HostSettings, write_privately

NAME = "mnemolog"
TERMINAL_SENDER = senders.TERMINAL
_SECTIONS = ("memory", "plugins")


def default_home() -> Path:
    if given := os.environ.get("HERMES_HOME", "").strip():
        return Path(given)
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "hermes")
    return Path.home() / ".hermes"


def syncs_by_default(home: Path) -> bool:
    """Otherwise a corrected fact lives on in MEMORY.md. But files with entries are not rewritten unasked."""
    return not any(file.stat().st_size for file in (home / "memories").glob("*.md"))


def install(home: Path, bridge_command: list[str], settings: HostSettings) -> list[str]:
    if settings.sync_files and settings.people_only and settings.trust_senders:
        raise Invalid(
            "Hermes shows its memory files to guests too: add --no-sync-files or --no-trust-senders"
        )
    file = home / "config.yaml"
    before = shared_files.read(file) or ""
    after, earlier_provider = _selected(before, file)

    folder = home / "plugins" / NAME
    folder.mkdir(parents=True, exist_ok=True)
    (home / "memories").mkdir(exist_ok=True)
    for source in resources.files("mnemolog.integrations.hosts.hermes.plugin").iterdir():
        if source.is_file():
            (folder / source.name).write_bytes(source.read_bytes())
    (folder / "bridge.json").write_text(json.dumps(bridge_command), "utf-8")
    (folder / "wording.json").write_text(json.dumps(wording.FOR_PLUGINS), "utf-8")

    lines = [f"Installed the memory provider in {folder}."]
    if after != before:
        if before:
            write_privately(file.with_name("config.yaml.before-mnemolog"), before)
        write_privately(file, after)
        lines.append(f"Selected it in {file}.")
    if earlier_provider not in (None, "", NAME):
        lines.append(f"Hermes runs one provider, so {earlier_provider} is now off. Its data is untouched.")
    if settings.sync_files:
        shown = "ledger" if settings.trust_senders else "public scopes alone"
        lines.append(f"MEMORY.md and USER.md will follow the {shown}. Hermes shows them to every sender.")
    elif not settings.read_only:
        lines.append(
            "Corrections and erasures will not reach MEMORY.md and USER.md, which every sender sees. "
            "To change that, bring their "
            f"entries in with `mnemolog import {shlex.quote(str(home))}`, "
            "and install again with --sync-files."
        )
    return [*lines, "Restart Hermes, and its gateway if you run one."]


def _selected(text: str, file: Path) -> tuple[str, object]:
    """The config with the plugin selected and its comments kept, and the provider that it had."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, sys.maxsize
    try:
        loaded, indent, offset = load_yaml_guess_indent(text.replace("\r\n", "\n"), yaml=yaml)
    except YAMLError:  # Its message would quote a line, which may hold a key.
        raise Invalid(f"{file} is not valid YAML, or has a key twice") from None
    config = CommentedMap() if loaded is None else loaded
    if not isinstance(config, dict) or not all(
        isinstance(config.get(name) or {}, dict) for name in _SECTIONS
    ):
        raise Invalid(f"{file}, and its `memory` and `plugins`, should be mappings")
    config.update({name: {} for name in _SECTIONS if not config.get(name)})
    memory, plugins = config["memory"], config["plugins"]
    provider, enabled, disabled = (
        memory.get("provider"),
        plugins.get("enabled") or [],
        plugins.get("disabled") or [],
    )
    if not isinstance(enabled, list) or not isinstance(disabled, list):
        raise Invalid(f"in {file}, plugins.enabled and plugins.disabled should be lists")
    if provider == NAME and NAME in enabled and NAME not in disabled:
        return text, provider
    memory["provider"] = NAME
    if NAME not in enabled:
        enabled.append(NAME)
        plugins["enabled"] = enabled
    while NAME in disabled:
        disabled.remove(NAME)
    yaml.indent(mapping=offset or indent, sequence=indent, offset=offset)
    yaml.dump(config, written := io.StringIO())
    # A file of comments alone loads as nothing.
    return (f"{text.rstrip()}\n".lstrip() if loaded is None else "") + written.getvalue(), provider
