"""A linear fit's summary on the scale of correlations."""

from typing import Any

from lineal.analysis.requirements import linear, require_residuals
from lineal.errors import LinealError, listing
from lineal.models.linear.lm import LinearModel
from lineal.numerics.arrays import Array, column_norms


def correlation_root(fit: Any, analysis: str) -> tuple[LinearModel, Array]:
    """The fit, and R with R'R the correlations of its columns and its response."""
    model = linear(fit, analysis, "It rests on shares of the response's variance.", gls=False)
    if model.aliased_names:
        raise LinealError(
            f"{analysis} needs independent columns, but others determine {listing(model.aliased_names)}. Drop those"
            " terms."
        )
    if not model.problem.design.terms.intercept or not model.problem.design.widths:
        raise LinealError(f"{analysis} needs a model with an intercept and some predictors. Change the formula.")
    require_residuals(model, analysis, 1)
    root = model.solution.summary.root[1:, 1:]
    return model, root / column_norms(root)
