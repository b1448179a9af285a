"""Segments: groups of similar users or items."""
