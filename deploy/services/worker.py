"""A `mnemolog worker` process."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from deploy.services.processes import Process

_READY = "worker ready"


class Worker(Process):
    def __init__(
        self, folder: Path, url: str, database: str, *, python: str = sys.executable, detach: bool = False
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__("The worker", folder, detach=detach)
        self._folder = folder
        self._python = python
        self._settings = {"MNEMOLOG_LEDGER": url, "MNEMOLOG_DATABASE": database}

    def start(self, *arguments: str, environment: Mapping[str, str] | None = None, wait: bool = True) -> None:
        if self.running:
            return
        self.launch(
            [self._python, "-m", "mnemolog", "worker", *arguments],
            env={**os.environ, **self._settings, **(environment or {})},
            cwd=self._folder,
        )
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: _READY in self.output(), timeout=90)
