"""This package defines how a result describes itself, and the formats in which that is shown."""
