"""What the plugins of every agent host share."""
