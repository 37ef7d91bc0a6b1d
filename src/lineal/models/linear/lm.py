"""`lm`: the linear model."""

from lineal.data.columns import Matrix
from lineal.data.inputs import Data
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import numeric_response
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.vcov_options import Clusters, Vcov, checked_vcov, cluster_options
from lineal.models.linear.linear_model import LinearModel, fit_linear
from lineal.models.linear.multivariate import MultivariateModel
from lineal.models.linear.solving import least_squares
from lineal.models.pooled.pooling import pooling
from lineal.models.survey.fitting import taking_surveys


@pooling
@taking_surveys
def lm(
    formula: str,
    data: Data,
    *,
    weights: PerRow = None,
    offset: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    vcov: Vcov | None = None,
    cluster: Clusters = None,
) -> LinearModel | MultivariateModel:
    """Fit a linear model by least squares, as R's lm does.

    `weights`, `offset` and `cluster` are each a column's name, an expression such as "1 / x", or an array.
    `weights` are precisions: for sampling weights, give `li.survey(data, weights=)` as the data.
    `subset` is a condition on the rows, such as "age > 30", or an array of booleans.
    `contrasts` is a scheme ("treatment", "sum", "helmert", "poly"), or a dict that gives a factor a scheme or a matrix.
    `vcov` is "HC0" to "HC3" for robust errors, or "NW" or `newey_west` for rows in order of time. `cluster` gives CR2
    errors with Bell-McCaffrey df, and "firm + year" or a list clusters two ways. Every later test honours both.
    A response such as cbind(y1, y2) gives a multivariate fit, for `manova`.

    >>> fit = li.lm("mpg ~ wt + factor(cyl)", li.dataset("mtcars"))
    >>> fit.coef.round(2).to_dict()
    {'(Intercept)': 33.99, 'wt': -3.21, 'factor(cyl)6': -4.26, 'factor(cyl)8': -6.07}
    """
    vcov = checked_vcov(vcov, cluster is not None)
    options = {"weights": weights, "subset": subset, **cluster_options(cluster, data)}
    problem = build_problem(formula, data, options, offset=offset, contrasts=contrasts)
    if isinstance(numeric_response(problem.head.model), Matrix):
        return MultivariateModel(problem, least_squares(problem), vcov)
    return fit_linear(problem, vcov)
