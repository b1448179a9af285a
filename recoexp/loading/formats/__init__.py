"""From a file or a frame to a sheet of cells. `reader.read_sheet` picks the format's module."""
