"""From a file or a frame to a `Dataset`. `load.load` goes through these steps:

1. `formats` turns a file or a frame into a `Table`: a DataFrame whose text is categorical.
2. `layouts` finds the users, items and ratings in the table, and gives them as a `Reading`.
   `builtin` does steps 1 and 2 for the built-in data sets.
3. `cleaning` leaves one rating or interaction for each pair, and finds the scale and the given
   splits.
4. `covariates` chooses among the other columns and those of the side tables.
"""
