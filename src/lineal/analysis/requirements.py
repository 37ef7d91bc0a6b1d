"""Which kinds of fit an analysis takes, and its refusal of the others."""

from lineal.errors import LinealError
from lineal.models.core.fit import Fit
from lineal.models.core.regression import Regression
from lineal.models.linear.lm import LinearModel


def regression(fit: object, analysis: str) -> Regression:
    """A fit of lm, glm or gls with one response."""
    if isinstance(fit, Regression):
        return fit
    if isinstance(fit, Fit):
        raise LinealError(f"{analysis} takes one response. Use manova, or give it one of fit.models.")
    raise LinealError(f"{analysis} takes a fit from lm, glm or gls, not a {type(fit).__name__}. Fit the model first.")


def linear(fit: object, analysis: str, instead: str, *, gls: bool = True) -> LinearModel:
    checked = regression(fit, analysis)
    if not isinstance(checked, LinearModel) or not (gls or type(checked) is LinearModel):
        raise LinealError(f"{analysis} is for a fit from lm{' or gls' * gls}. {instead}")
    return checked


def require_residuals(fit: Regression, analysis: str, least: int = 2) -> None:
    if not fit.solution.rank:
        raise LinealError(f"{analysis} needs a model with coefficients. Add an intercept or a term.")
    if fit.df_residual < least or not fit.deviance:
        raise LinealError(
            f"{analysis} needs residuals to work on, and this fit is exact or nearly so. Use fewer terms."
        )
