"""Controlled experiments on recommender methods."""

__version__ = "0.1.0"
