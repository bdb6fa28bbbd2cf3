"""Subjects, holds, retention, erasure and its proofs."""
