"""Mediation, fitted as a path model."""
