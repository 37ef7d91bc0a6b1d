"""Least squares and the matrices that it works on."""
