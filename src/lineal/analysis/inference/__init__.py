"""Tests and comparisons on a fitted model."""
