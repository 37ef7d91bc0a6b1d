"""Drawing from arrays, in one look. matplotlib is imported only when a plot is asked for."""
