"""In a checkout, each layer of this package is a symbolic link to a top-level folder."""

from pathlib import Path

_LAYERS = ("events", "storage", "projections", "processors", "ledger", "integrations", "interfaces")


def require_links() -> None:
    package = Path(__file__).parent
    # Inside a zip file there are no folders to look for.
    if package.is_dir() and (lost := [layer for layer in _LAYERS if not (package / layer).is_dir()]):
        raise ImportError(
            f"src/mnemolog/{lost[0]} must be a symbolic link to ../../{lost[0]}, and this checkout has lost "
            "it. Clone it again with `git clone -c core.symlinks=true`, which on Windows needs Developer Mode"
        )
