"""Memories as files that other programs read."""
