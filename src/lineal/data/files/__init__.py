"""This package reads data files as people really save them. reader.py is the place to start."""
