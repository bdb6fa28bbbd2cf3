"""The OpenClaw plugin, and its installer."""
