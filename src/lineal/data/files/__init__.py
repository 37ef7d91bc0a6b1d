"""Reading data files as people really save them."""
