"""Turns captured turns into memories, through a language model of the user's own."""

from mnemolog.integrations.extraction.endpoint import ChatEndpoint
from mnemolog.integrations.extraction.extractor import Extracted, Extractor

__all__ = ["ChatEndpoint", "Extracted", "Extractor"]
