"""Measures Mnemolog's speed and size. See docs/measurements.md."""
