"""From a file or a frame to a `Table`. `reader.read_table` picks the format's module."""
