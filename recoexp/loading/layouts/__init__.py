"""What a sheet's rows and columns mean: a list of ratings, a matrix or a table."""
