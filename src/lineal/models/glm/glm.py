"""`glm`: the generalised linear model."""

from typing import get_args

from lineal.data.inputs import Data
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.vcov_options import Clusters, Vcov, checked_vcov, cluster_options
from lineal.models.glm.generalised_model import GeneralisedModel
from lineal.models.glm.settings import (
    FamilyName,
    LinkName,
    Method,
    Settings,
    VarianceName,
    family_and_link,
    require_theta,
    supports_firth,
)
from lineal.models.survey.fitting import taking_surveys
from lineal.options import chosen

__all__ = ["FamilyName", "LinkName", "glm"]


@taking_surveys
def glm(
    formula: str,
    data: Data,
    *,
    family: FamilyName = "gaussian",
    link: LinkName | None = None,
    variance: VarianceName | None = None,
    weights: PerRow = None,
    offset: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    vcov: Vcov | None = None,
    cluster: Clusters = None,
    method: Method = "ml",
    theta: float | None = None,
) -> GeneralisedModel:
    """Fit a generalised linear model. The options that it shares with `lm` mean the same.

    `family` is "binomial", "poisson", "negative_binomial", "gamma", "inverse_gaussian", "gaussian", "quasibinomial",
    "quasipoisson", or "quasi" with any link and a `variance` of "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".
    A binomial response is 0/1, boolean, two levels (the second is the event), cbind(successes, failures), or shares
    with the trials as weights. `method="firth"` penalises the likelihood, which mends separation. A negative
    binomial's `theta` is estimated unless it is given.

    >>> fit = li.glm("low ~ smoke + lwt", li.dataset("birthwt"), family="binomial")
    >>> fit.tidy(exponentiate=True)["estimate"].round(3).tolist()
    [1.863, 1.967, 0.987]
    """
    distribution, link_function = family_and_link(family, link, variance)
    firth = chosen("method", method, get_args(Method)) == "firth"
    require_theta(distribution, theta)
    vcov = checked_vcov(vcov, cluster is not None)
    if firth and (not supports_firth(distribution, link_function) or vcov != "classical"):
        raise LinealError("method='firth' is for the binomial logit and Poisson log models, without robust errors.")
    options = {"weights": weights, "subset": subset, **cluster_options(cluster, data)}
    problem = build_problem(formula, data, options, offset=offset, contrasts=contrasts, saturated=True)
    return GeneralisedModel.fitted_to(problem, vcov, Settings(distribution, link_function, firth, theta))
