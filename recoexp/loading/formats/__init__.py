"""From a file's bytes to a sheet of cells."""
