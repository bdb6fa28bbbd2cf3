"""Mnemolog as LangGraph's long-term memory. It needs the extra `langgraph`."""

from mnemolog.integrations.langgraph.store import AwaitingApproval, MnemologStore

__all__ = ["AwaitingApproval", "MnemologStore"]
