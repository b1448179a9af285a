"""The kinds of study. Each has a folder with its config, its tasks and its `report`."""
