"""The sweep: each method's error and run time as users, items and density change."""
