"""Choosing among predictors, from one summary of the rows."""
