"""Choosing and assembling what goes into a paper."""
