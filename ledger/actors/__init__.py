"""Actors, their tokens and grants, and policies."""
