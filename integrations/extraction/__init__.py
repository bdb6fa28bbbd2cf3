"""Turns captured turns into memories, through a language model of the user's own."""

from mnemolog.integrations.extraction.extractor import Extracted, Extractor
from mnemolog.processors.inference.chat import ChatEndpoint

__all__ = ["ChatEndpoint", "Extracted", "Extractor"]
