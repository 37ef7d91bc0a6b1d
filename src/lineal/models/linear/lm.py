"""`lm`: the linear model."""

from lineal.data.columns import Matrix
from lineal.data.inputs import Data
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import numeric_response
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.covariance import Vcov, checked_vcov
from lineal.models.linear.linear_model import LinearModel, fit_linear
from lineal.models.linear.multivariate import MultivariateModel
from lineal.models.linear.solving import least_squares


def lm(
    formula: str,
    data: Data,
    *,
    weights: PerRow = None,
    offset: PerRow = None,
    contrasts: Contrasts = None,
    vcov: Vcov | None = None,
    cluster: PerRow = None,
) -> LinearModel | MultivariateModel:
    """Fit a linear model by least squares, as R's lm does.

    `weights`, `offset` and `cluster` are each a column's name, an expression such as "1 / x", or an array.
    `contrasts` is a scheme ("treatment", "sum", "helmert", "poly"), or a dict that gives a factor a scheme or a matrix.
    `vcov` is "HC0" to "HC3" for robust errors. Every later test on the fit honours it and `cluster`.
    A response such as cbind(y1, y2) gives a multivariate fit, for `manova`.

    >>> fit = li.lm("mpg ~ wt + factor(cyl)", li.dataset("mtcars"))
    >>> fit.coef.round(2).to_dict()
    {'(Intercept)': 33.99, 'wt': -3.21, 'factor(cyl)6': -4.26, 'factor(cyl)8': -6.07}
    """
    vcov = checked_vcov(vcov, cluster is not None)
    problem = build_problem(formula, data, {"weights": weights, "cluster": cluster}, offset=offset, contrasts=contrasts)
    if isinstance(numeric_response(problem.head.model), Matrix):
        return MultivariateModel(problem, least_squares(problem), vcov)
    return fit_linear(problem, vcov)
