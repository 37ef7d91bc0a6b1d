"""These modules compute the moments that a structural equation model implies, and fit them to the data."""
