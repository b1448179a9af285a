"""From the columns beside the ratings, and those of side tables, to covariates."""
