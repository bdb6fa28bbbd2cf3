"""Which of the memories that its writer had been served a note draws on."""

from mnemolog.processors.inference.sources.judge import source_judge

__all__ = ["source_judge"]
