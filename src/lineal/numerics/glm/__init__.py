"""Families, links and Fisher scoring for generalised linear models."""
