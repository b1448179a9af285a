"""Where a method comes from: the built-in table, the user's own code, or another library."""

from recoexp.methods.sources.base import BuiltInSource, MethodSource
from recoexp.methods.sources.finding import MethodField, default_label, find_method

__all__ = ["BuiltInSource", "MethodField", "MethodSource", "default_label", "find_method"]
