"""Arrays in, arrays out: nothing here knows of formulas, frames or models."""
