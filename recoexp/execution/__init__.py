"""Running tasks and keeping their results. It knows nothing of ratings."""
