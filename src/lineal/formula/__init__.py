"""This package turns R's formulas from text into the columns of a design matrix."""
