"""The moments that a structural equation model implies, and their distance from the data."""
