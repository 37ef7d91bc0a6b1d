"""Survey samples, and the models that are fitted to them."""
