"""Importers, exporters and host plugins."""
