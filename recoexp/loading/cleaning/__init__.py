"""From the ratings as they were read to one rating for each pair, on a known scale."""
