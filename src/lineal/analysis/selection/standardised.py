"""A linear fit's summary on the scale of correlations."""

from lineal.analysis.requirements import (
    require_least_squares,
    require_model,
)
from lineal.errors import LinealError, listing
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array, column_norms


def correlation_root(fit: Model, analysis: str) -> tuple[LeastSquares, Array]:
    """The fit, and R with R'R the correlations of its columns and its response."""
    model = require_model(fit, analysis)
    squares = require_least_squares(model, analysis, "It rests on shares of the response's variance.")
    if model.estimates.aliased_names:
        raise LinealError(
            f"{analysis} needs independent columns, but others determine {listing(model.estimates.aliased_names)}."
            " Drop those terms."
        )
    if not model.problem.design.terms.intercept or not model.problem.design.widths:
        raise LinealError(f"{analysis} needs a model with an intercept and some predictors. Change the formula.")
    root = squares.solution.summary.root[1:, 1:]
    return squares, root / column_norms(root)
