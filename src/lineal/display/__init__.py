"""What a result says of itself, and the forms in which that is shown."""
