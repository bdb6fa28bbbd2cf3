"""Mnemolog as a user installs it: outside the checkout, with only its core dependencies."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.installing import HAS_UV, pip_install, quick_install

CHECKOUT = Path(__file__).parents[2]
LAYERS = ("events", "storage", "projections", "processors", "ledger", "integrations", "interfaces")
BUILD = [sys.executable, "-m", "build", "--installer", "uv" if HAS_UV else "pip"]


def run(*command, cwd):
    environment = {
        name: value
        for name, value in os.environ.items()
        if name != "PYTHONPATH" and not name.startswith(("MNEMOLOG_", "GIT_"))
    }
    ended = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since a build writes beside its sources."""
    copy = tmp_path_factory.mktemp("source")
    for folder in (*LAYERS, "src"):
        unbuilt = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
        shutil.copytree(CHECKOUT / folder, copy / folder, symlinks=True, ignore=unbuilt)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(source, folder / "source", symlinks=True)
    # With no flag, it builds the source distribution, and the wheel from that.
    run(*BUILD, "--outdir", folder, "source", cwd=folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture
def git_url(source, tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    repository = shutil.copytree(source, tmp_path / "repository", symlinks=True)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "--message", "Add everything"]):
        run("git", *command, cwd=repository)
    return f"git+{repository.as_uri()}"


def test_the_wheel_holds_every_source_file_under_one_name(source, wheel):
    files = [path for layer in LAYERS for path in (source / layer).rglob("*") if path.is_file()]
    expected = {f"mnemolog/{path.relative_to(source).as_posix()}" for path in files}
    expected |= {f"mnemolog/{path.name}" for path in (source / "src/mnemolog").iterdir() if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_a_checkout_without_its_links_neither_builds_nor_imports(source, tmp_path):
    copy = shutil.copytree(source, tmp_path / "copy", symlinks=True)
    # As git writes a link where it cannot make one.
    (copy / "src/mnemolog/ledger").unlink()
    (copy / "src/mnemolog/ledger").write_text("../../ledger")
    for command, folder in (
        ([*BUILD, "--wheel"], copy),
        ([sys.executable, "-c", "import mnemolog"], copy / "src"),
    ):
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert ended.returncode and "core.symlinks=true" in ended.stdout + ended.stderr
    assert not list(copy.rglob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Empty at first. Each test removes Mnemolog from it, and leaves the next one its dependencies."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("origin", "install"), [("wheel", quick_install), ("git_url", pip_install)], ids=["wheel", "git_url"]
)
def test_a_fresh_install_runs_the_demo(request, origin, install, environment, tmp_path):
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", environment]
    request.addfinalizer(lambda: run(*pip, "uninstall", "--yes", "mnemolog", cwd=tmp_path))
    pinned = ["--constraint", CHECKOUT / "constraints.txt"]
    run(*install(environment), *pinned, request.getfixturevalue(origin), cwd=tmp_path)

    story = json.loads(run(programs / "mnemolog", "demo", "--json", cwd=tmp_path))
    assert story["verification"]["ok"] and story["replay"]["text"] == story["context"]["text"]
    # The list of verbs imports each one's module, and none may need an extra for that.
    assert "worker" in run(programs / "mnemolog", "--help", cwd=tmp_path)
