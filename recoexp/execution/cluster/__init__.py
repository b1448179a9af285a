"""Running tasks through Dask.

A Dask worker is called a *node* here. A node computes no fit itself: each of its threads hands fits
to one of our own worker processes. So a fit that kills its worker does not take the node with it, a
fit can be stopped at its timeout, and run times include none of Dask's work.

    session      in the caller's process: starts the coordinator and stores what it sends
    coordinator  the child process in which Dask's client and scheduler run
    lifecycle    in the coordinator: starts or joins a cluster, and cleans up after the run
    scheduling   in the coordinator: submits chunks of tasks as futures
    tracker      on the scheduler: remembers which fits have ended
    chunks       on a node: computes a chunk
    fleet        in the coordinator: starts and replaces nodes, through `batch` or `ssh`
"""
