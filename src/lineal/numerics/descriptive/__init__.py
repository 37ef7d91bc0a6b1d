"""Statistics of one or two columns: moments, ranks, correlations and counts."""
