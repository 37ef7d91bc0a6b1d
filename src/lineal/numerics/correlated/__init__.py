"""The likelihood of a linear model whose errors are correlated within subjects."""
