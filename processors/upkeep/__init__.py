"""Rebuilding, verifying and recovering the projections."""
