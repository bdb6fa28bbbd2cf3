"""Copies the plugin into a Hermes home, and selects it there."""

import json
import os
import shlex
import sys
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from mnemolog.events.errors import Invalid
from mnemolog.integrations.hosts import wording
from mnemolog.integrations.hosts.hermes.plugin import senders
from mnemolog.integrations.hosts.settings import HostSettings, write_privately

NAME = "mnemolog"
TERMINAL_SENDER = senders.TERMINAL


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
    if settings.sync_files and settings.people_only:
        raise Invalid("Hermes shows its memory files to guests too: add --no-sync-files to --people-only")
    file = home / "config.yaml"
    before = _read(file)
    config = _parse(before, file)
    memory, plugins = config.get("memory") or {}, config.get("plugins") or {}
    others = {
        key: [name for name in plugins.get(key) or () if name != NAME] for key in ("enabled", "disabled")
    }
    after = _with(before, "memory", "provider", NAME)
    if NAME not in (plugins.get("enabled") or ()):
        after = _with(after, "plugins", "enabled", [*others["enabled"], NAME])
    if NAME in (plugins.get("disabled") or ()):
        after = _with(after, "plugins", "disabled", others["disabled"])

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
    if memory.get("provider") not in (None, "", NAME):
        lines.append(f"Hermes runs one provider, so {memory['provider']} is now off. Its data is untouched.")
    if settings.sync_files:
        lines.append("MEMORY.md and USER.md will follow the ledger. Hermes shows them to every sender.")
    elif not settings.read_only:
        lines.append(
            "Corrections and erasures will not reach MEMORY.md and USER.md. To change that, bring their "
            f"entries in with `mnemolog import {shlex.quote(str(home))}`, "
            "and install again with --sync-files."
        )
    return [*lines, "Restart Hermes, and its gateway if you run one."]


def _read(file: Path) -> str:
    try:
        return file.read_text("utf-8") if file.exists() else ""
    except UnicodeDecodeError:
        raise Invalid(f"{file} is not UTF-8") from None


def _parse(text: str, file: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(text) or {}
    except yaml.YAMLError:  # Its message would quote a line, which may hold a key.
        raise Invalid(f"{file} is not valid YAML") from None
    if not isinstance(config, dict) or not all(
        isinstance(config.get(section) or {}, dict) for section in ("memory", "plugins")
    ):
        raise Invalid(f"{file}, and its `memory` and `plugins`, should be mappings")
    return config


def _with(text: str, section: str, key: str, value: object) -> str:
    """The text with one value set. Comments and layout are kept, unless it is written in some unusual way."""
    config = yaml.safe_load(text) or {}
    wanted = config | {section: (config.get(section) or {}) | {key: value}}
    if wanted == config:
        return text
    edited = _edited(text, section, key, f"{key}: {json.dumps(value)}")
    try:
        if yaml.safe_load(edited) == wanted:
            return edited
    except yaml.YAMLError:
        pass
    return yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True)


def _edited(text: str, section: str, key: str, line: str) -> str:
    heading, body = _entry(yaml.compose(text, yaml.SafeLoader), section)
    if heading is None:
        return f"{text.rstrip()}\n{section}:\n  {line}\n".lstrip("\n")
    name, value = _entry(body, key)
    if name is not None:
        is_block_list = isinstance(value, yaml.SequenceNode) and not value.flow_style
        last = value.value[-1] if is_block_list else value
        return text[: name.start_mark.index] + line + text[last.end_mark.index :]
    indent = body.start_mark.column if isinstance(body, yaml.MappingNode) and body.value else 2
    end_of_line = (text + "\n").index("\n", heading.end_mark.index)
    return f"{text[:end_of_line]}\n{' ' * indent}{line}{text[end_of_line:]}"


def _entry(mapping: Any, key: str) -> tuple[Any, Any]:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else ()
    return next(((name, value) for name, value in pairs if name.value == key), (None, None))
