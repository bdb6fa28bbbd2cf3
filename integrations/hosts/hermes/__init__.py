"""The memory provider for Hermes Agent, and its installer."""
