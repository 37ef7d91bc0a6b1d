"""These modules compute statistics of one or two columns: moments, ranks, correlations and counts."""
