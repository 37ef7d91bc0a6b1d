"""Sampling distributions, exact and resampled."""
