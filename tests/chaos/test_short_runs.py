"""The short form of `make chaos`: each kind of fault once, on processes of its own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import services

CHECKOUT = Path(__file__).parents[2]


def run(*arguments):
    """The kinds of fault that were met."""
    # Other tests share the machine, so this is no measure of how soon writes resume.
    command = [sys.executable, "-m", "chaos", "--short", "--resume-within=120", *arguments]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            output = process.communicate()[0].decode()
        finally:
            process.terminate()  # Killed, it could not stop its brokers.
    assert process.returncode == 0, output
    assert "The checker found nothing wrong" in output
    return set(re.findall(r"^ +\d+\. ([^:]+):", output, re.MULTILINE))


@pytest.mark.parametrize("options", [(), ("--no-mount",)], ids=["tmpfs if allowed", "file size limit"])
def test_an_embedded_ledger_survives_kills_and_a_full_disk(options):
    assert len(run("embedded", *options)) == 4


@pytest.mark.cluster
@pytest.mark.timeout(600)
def test_a_cluster_survives_each_kind_of_fault(require):
    require(services.missing() or services.missing_locally())
    assert len(run("cluster")) == 13
