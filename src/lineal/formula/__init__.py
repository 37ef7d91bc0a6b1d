"""R's formulas: from text to the columns of a design."""
