"""These modules compute elastic-net paths."""
