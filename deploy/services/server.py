"""A `mnemolog serve` process."""

import os
import sys
from pathlib import Path

from deploy.services.processes import LOOPBACK, Process, free_ports


class Server(Process):
    """Started again, it keeps its port."""

    def __init__(self, folder: Path, url: str, database: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__("The server", folder, detach=False)
        (self._port,) = free_ports(1)
        self.url = f"http://{LOOPBACK}:{self._port}"
        self._folder = folder
        self._settings = {"MNEMOLOG_LEDGER": url, "MNEMOLOG_DATABASE": database}

    def start(self, *arguments: str) -> None:
        if self.running:
            return
        self.launch(
            [sys.executable, "-m", "mnemolog", "serve", "--port", str(self._port), *arguments],
            env={**os.environ, **self._settings},
            cwd=self._folder,
        )
        self.wait_until(lambda: self.url in self.output(), timeout=90)
