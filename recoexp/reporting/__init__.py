"""Statistics, tables, figures and the page, from tidy frames alone."""
