"""Fitted models. A fit never changes."""
