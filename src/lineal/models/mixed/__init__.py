"""Mixed models: regressions with random effects for groups of rows."""
