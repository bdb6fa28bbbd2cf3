"""What can happen, as types, and how an event is sealed and chained. Nothing here does I/O."""
