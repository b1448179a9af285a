"""The model of the data: ratings, their scale, covariates and splits."""
