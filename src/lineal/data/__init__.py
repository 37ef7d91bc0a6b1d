"""This package turns files and frames into typed columns."""
