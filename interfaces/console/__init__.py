"""The web console: static pages over the HTTP API."""
