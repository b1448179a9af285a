"""The recommender methods. A plug-in imports `Method` from here."""

from recoexp.methods.base import Method

__all__ = ["Method"]
