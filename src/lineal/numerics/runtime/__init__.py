"""Threads, compilation and progress bars."""
