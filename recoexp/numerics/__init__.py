"""Compiled kernels, vectors and solvers, which the methods share."""
