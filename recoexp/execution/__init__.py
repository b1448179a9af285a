"""Running tasks, on this machine or on a cluster, and storing their records.

Nothing here knows about ratings or methods. A study supplies those as its `Work`.
"""
