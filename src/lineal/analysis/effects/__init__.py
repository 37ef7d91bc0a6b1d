"""Interactions and curves, read off the reference grid."""
