"""Descriptions of data."""
