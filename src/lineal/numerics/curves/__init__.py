"""These modules build polynomial and spline bases, smooth data and find roots."""
