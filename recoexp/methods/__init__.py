"""The recommender methods. A plug-in imports `Method` from here."""

from recoexp.methods.base import LikesMethod, Method, Ranker
from recoexp.methods.ranges import between
from recoexp.numerics.convergence import ConvergenceWarning

__all__ = ["ConvergenceWarning", "LikesMethod", "Method", "Ranker", "between"]
