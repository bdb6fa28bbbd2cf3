"""Writing, changing, reading and searching memories."""
