"""A linear fit's summary on the scale of correlations."""

from lineal.analysis.requirements import require_least_squares, require_model
from lineal.errors import LinealError, listing
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array, column_norms


def correlation_root(fit: Model, analysis: str) -> tuple[LeastSquares, Array]:
    """Return the least-squares fit, and the triangular R for which R'R is the correlation matrix.

    Its columns are those of the design, without the intercept, and then the response.
    """
    model = require_model(fit, analysis)
    squares = require_least_squares(model, analysis, "It rests on shares of the response's variance.")
    aliased = model.estimates.aliased_names
    if aliased:
        raise LinealError(
            f"{analysis} needs independent columns, but others determine {listing(aliased)}. Drop those terms."
        )
    design = model.problem.design
    if not design.terms.intercept or not design.widths:
        raise LinealError(f"{analysis} needs a model with an intercept and some predictors. Change the formula.")
    centred_root = squares.solution.summary.root[1:, 1:]
    return squares, centred_root / column_norms(centred_root)
