"""OpenClaw and the Node.js that it needs, installed into the user's cache folder for the tests."""

import fcntl
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from deploy.services.processes import cache_folder, run

_RELEASE = "openclaw@2026.9.6"
_NODE = "nodejs>=24.16,<25"
_IS_SUITABLE = "const [a, b] = process.versions.node.split('.').map(Number); a == 24 && b >= 16"
# OpenClaw loads these only for other models, channels and tools. They are most of its download.
_UNUSED_PACKAGES = (
    "@agentclientprotocol/", "@google/", "@grammyjs/", "@homebridge/", "@lydell/", "@mistralai/", "@mozilla/",
    "@silvia-odwyer/", "@trycua/", "chrome-devtools-mcp", "clawpdf", "grammy", "highlight.js", "koffi",
    "node-edge-tts", "playwright-core", "qrcode", "typescript", "web-push",
)  # fmt: skip
_UNUSED_FILES = ("package/dist/control-ui", "package/dist/worker", "package/node_modules", "*.d.ts")
_QUIETLY = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")


def missing() -> list[str]:
    """What this machine lacks to run OpenClaw, each with a way to get it."""
    lacking = []
    if not shutil.which("npm"):
        lacking.append("npm, to fetch OpenClaw (apt-get install npm, or brew install node)")
    if not (_own_node() or (_folder() / "node").is_dir() or shutil.which("micromamba")):
        lacking.append("Node.js 24.16 or a later 24 (brew install node@24), or micromamba to fetch it")
    return lacking


def command() -> list[Path]:
    """Node.js and OpenClaw's script, fetched on first use."""
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return [_own_node() or _fetch_node(folder / "node"), _fetch_openclaw(folder / "openclaw")]


def _folder() -> Path:
    return cache_folder("openclaw", _RELEASE, _NODE, _UNUSED_PACKAGES, _UNUSED_FILES)


def _own_node() -> Path | None:
    if not (node := shutil.which("node")):
        return None
    answer = subprocess.run([node, "--print", _IS_SUITABLE], capture_output=True, text=True).stdout
    return Path(node) if "true" in answer else None


def _fetch_node(folder: Path) -> Path:
    # A conda environment cannot be moved into place, so a mark says that it is whole.
    if not (folder / "fetched").exists():
        shutil.rmtree(folder, ignore_errors=True)
        create = ["create", "--yes", "--quiet", "--prefix", str(folder), "--channel", "conda-forge", _NODE]
        run("fetch Node.js with micromamba", ["micromamba", *create], timeout=900)
        (folder / "fetched").touch()
    return folder / "bin" / "node"


def _fetch_openclaw(folder: Path) -> Path:
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _unpack(Path(scratch)).rename(folder)
    return folder / "package" / "openclaw.mjs"


def _unpack(scratch: Path) -> Path:
    """The published package, with the dependencies that it pins in the folder above it."""
    run("fetch OpenClaw", ["npm", "pack", _RELEASE, *_QUIETLY], cwd=scratch, timeout=900)
    [archive] = scratch.glob("*.tgz")
    root = scratch / "root"
    root.mkdir()
    left_out = [f"--exclude={pattern}" for pattern in _UNUSED_FILES]
    run("unpack OpenClaw", ["tar", "-xzf", archive, *left_out], cwd=root, timeout=900)

    pinned = json.loads((root / "package" / "package.json").read_text())["dependencies"]
    used = {name: version for name, version in pinned.items() if not name.startswith(_UNUSED_PACKAGES)}
    (root / "package.json").write_text(json.dumps({"private": True, "dependencies": used}))
    install = ["npm", "install", "--no-package-lock", "--omit=optional", "--legacy-peer-deps", *_QUIETLY]
    run("fetch OpenClaw's dependencies", install, cwd=root, timeout=900)
    return root
