"""Descriptive statistics, correlations, and other summaries of data that need no model."""
