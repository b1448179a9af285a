"""The comparison: the same methods on the real ratings, or on a plain table."""
