"""Common factors and components of a correlation matrix, and the reliability of a sum of items."""
