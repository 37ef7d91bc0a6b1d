"""These modules run work on threads, compile kernels and show progress bars."""
