"""The kinds of study, and the steps that lead from a config to a result folder."""
