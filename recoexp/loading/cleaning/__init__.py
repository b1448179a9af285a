"""From the ratings as they were read to one rating for each pair, with covariates."""
