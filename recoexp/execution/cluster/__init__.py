"""Running tasks through Dask.

A Dask worker is a *node* here. It fits nothing itself, but keeps a pool of our own workers, one for
each of its threads. So a fit that kills its worker is told apart from a node that was lost, and
timings hold none of Dask's work.
"""
