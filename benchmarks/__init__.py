"""Measures Mnemolog's speed and size. See docs/performance.md."""
