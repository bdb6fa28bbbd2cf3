"""What follows from an event: the rules, the fold that applies them, upkeep and the worker."""
