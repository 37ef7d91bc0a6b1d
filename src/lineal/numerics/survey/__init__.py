"""Variances and summaries under a sampling design."""
