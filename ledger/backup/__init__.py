"""Backups and master keys."""
