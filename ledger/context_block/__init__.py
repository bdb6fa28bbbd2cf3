"""The context block: what to serve (`gathering`), how to say it (`wording`) and what fits (`layout`)."""

from mnemolog.context_block.gathering import Request
from mnemolog.context_block.layout import Block, compose

DEFAULT_BUDGET = 8000

__all__ = ["DEFAULT_BUDGET", "Block", "Request", "compose"]
