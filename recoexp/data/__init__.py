"""Ratings and plain tables: what they are, how they are read, and how they are split."""
