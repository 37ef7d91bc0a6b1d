"""Polynomials, splines, smoothers and roots."""
