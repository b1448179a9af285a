"""What a table's rows and columns mean: a row for each rating, lists of items, or a matrix."""
