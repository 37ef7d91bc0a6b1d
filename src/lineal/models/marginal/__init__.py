"""A model's predictions at chosen values of some variables, averaged over the others."""
