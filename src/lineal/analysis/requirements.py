"""What an analysis needs of a fit, and its refusal of a fit that lacks it."""

from collections.abc import Callable

from lineal.data.sampling import Sampling
from lineal.errors import LinealError
from lineal.models.core.capabilities import LeastSquares, RepeatedMeasures, SeveralResponses
from lineal.models.core.fit import Capability, Fit
from lineal.models.core.imputations import Imputations, cannot_pool
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals, WorkingModel

# The analyses that are known to hold under a survey's design. Any other refuses a survey fit.
_DESIGN_BASED = frozenset(
    {
        *("anova", "check", "hierarchical", "hypothesis", "standardize", "table", "vif"),
        *("effects", "emmeans", "marginal_effects", "tukey_hsd"),
        *("johnson_neyman", "simple_slopes", "turning_points"),
    }
)


def described(fit: Fit) -> str:
    """Return a fit's title with its article."""
    article = "an" if fit.title[0] in "aeiou" else "a"
    return f"{article} {fit.title}"


def require_fit(given: object, analysis: str) -> Fit:
    if not isinstance(given, Fit):
        raise LinealError(
            f"{analysis} takes a fit from lm, glm or another model, not a {type(given).__name__}. Fit the model first."
        )
    if analysis not in _DESIGN_BASED and given.capability(Sampling) is not None:
        raise LinealError(
            f"{analysis} is not for {described(given)}, as it would not allow for the survey's design. Test terms with "
            "anova or hierarchical, and follow them up with emmeans or effects."
        )
    return given


def require_model(given: object, analysis: str) -> Model:
    """Return a fit that implements the protocol of a model with one response."""
    fit = require_fit(given, analysis)
    if isinstance(fit, Model):
        return fit
    if fit.capability(SeveralResponses):
        raise LinealError(f"{analysis} takes one response. Use manova, or give it one of fit.models.")
    if fit.capability(RepeatedMeasures):
        raise LinealError(
            f"{analysis} is not for {described(fit)}. Its own table has the tests, the effect sizes and sphericity, "
            "and emmeans follows it up. For anything else, fit its mixed_formula with lmer."
        )
    raise LinealError(f"{analysis} takes a fit from lm, glm or another regression, not {described(fit)}.")


def require_means(given: object, analysis: str) -> Model:
    """Return the model that gives a fit's means and slopes, which is the fit itself if it is a regression."""
    measures = require_fit(given, analysis).capability(RepeatedMeasures)
    return require_model(given, analysis) if measures is None else measures.model


def refuse_pooled(fit: Fit, analysis: str) -> None:
    """Refuse a fit of imputed data, for an analysis that needs the rows or the likelihood of one table."""
    if fit.capability(Imputations):
        raise cannot_pool(analysis)


def require(fit: Fit, kind: Callable[..., Capability], analysis: str, reason: str) -> Capability:
    """Return a capability, or refuse the analysis for a reason that ends with what to do instead."""
    capability = fit.capability(kind)
    if capability is None:
        refuse_pooled(fit, analysis)
        raise LinealError(f"{analysis} is not for {described(fit)}. {reason}")
    return capability


def require_least_squares(fit: Model, analysis: str, instead: str, least_df: int = 1) -> LeastSquares:
    """Return the least-squares fit of a model that has some residual variation."""
    squares = fit.capability(LeastSquares)
    if squares is None:
        refuse_pooled(fit, analysis)
        raise LinealError(f"{analysis} is for a fit from lm, not {described(fit)}. {instead}")
    require_working_model(fit, analysis, least_df)
    return squares


def require_working_model(fit: Model, analysis: str, least_df: int = 2) -> WorkingModel:
    """Return the working model of a fit of independent rows that has some residual variation."""
    reason = "It needs the residuals and leverages of independent rows, as lm, glm and a gls without correlation= have."
    working = require(fit, WorkingModel, analysis, reason)
    if not working.rank:
        raise LinealError(f"{analysis} needs a model with coefficients. Add an intercept or a term.")
    if working.df_residual < least_df or not working.deviance:
        raise LinealError(
            f"{analysis} needs residuals to work on, and this fit is exact or nearly so. Use fewer terms."
        )
    return working


def require_residuals(fit: Model, analysis: str, least_df: int = 2) -> Residuals:
    """Return the residuals of such a fit, which must be of data in memory."""
    require_working_model(fit, analysis, least_df)
    fit.problem.loaded(analysis)
    return require(fit, Residuals, analysis, "It needs each row's residual.")


def require_one_predictor(fit: Model, analysis: str) -> LinearPredictor:
    if len(fit.predictors) > 1:
        raise LinealError(
            f"{analysis} is not for {described(fit)}, which has several linear predictors. Use emmeans or effects."
        )
    return fit.predictors[0]


def require_one_scale(fit: Model, analysis: str) -> None:
    """Refuse a fit that has several linear predictors, unless they are one latent variable less its thresholds."""
    if not fit.predictors[0].has_threshold:
        require_one_predictor(fit, analysis)


def on_sample(fit: Model) -> Model:
    """Return the fit itself, or for streamed data a refit to a sample."""
    return fit.refit(fit.problem.sample) if fit.problem.is_streamed else fit
