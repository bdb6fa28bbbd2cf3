"""The tools of `integrations.hosts`, over the Model Context Protocol."""
