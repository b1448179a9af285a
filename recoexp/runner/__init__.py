"""From a config to a result folder: open, plan, compute and publish."""
