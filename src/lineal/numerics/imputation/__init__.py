"""These modules draw the models and the values of a multiple imputation."""
