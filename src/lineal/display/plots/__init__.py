"""This package draws plots from arrays, in one style. It is imported, with matplotlib, only when a plot is made."""
