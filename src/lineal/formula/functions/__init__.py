"""This package holds the fixed table of functions that a formula may call."""

from lineal.formula.functions import bases, elementwise, factors, summaries, vectors

FUNCTIONS = elementwise.FUNCTIONS | summaries.FUNCTIONS | vectors.FUNCTIONS | factors.FUNCTIONS | bases.FUNCTIONS
