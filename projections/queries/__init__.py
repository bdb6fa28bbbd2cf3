"""The read side's SQL."""
