"""Functions of data or of a fit."""
