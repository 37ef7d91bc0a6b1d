"""Descriptions and classical tests of a survey sample."""
