"""The context block: what to serve (`gathering`), how to say it (`wording`) and what fits (`layout`)."""
