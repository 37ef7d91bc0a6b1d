"""This layer takes arrays and returns arrays. Nothing in it knows of formulas, frames or models."""
