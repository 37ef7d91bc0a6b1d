"""Planning a study: its power, its size, or the effect that it can detect."""
