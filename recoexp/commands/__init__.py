"""The commands that are not a study."""
