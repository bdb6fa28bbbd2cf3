"""Investigating: from a decision to what it saw, from a memory to its roots, and from either to the fault."""
