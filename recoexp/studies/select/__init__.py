"""Feature selection: which covariates are worth having."""
