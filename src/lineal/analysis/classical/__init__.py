"""The classical tests, from a formula and data or from plain arrays."""
