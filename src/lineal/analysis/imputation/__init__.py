"""These modules impute missing values by chained equations, and describe the gaps and the imputations."""
