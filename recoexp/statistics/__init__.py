"""Estimates, their variances and their tests. Nothing here has words for readers, or draws."""
