"""What waits for a person, what is flagged, and merging."""
