"""`glm`: the generalised linear model."""

from functools import partial
from typing import TYPE_CHECKING, get_args

from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice
from lineal.formula.contrasts import Contrasts
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.vcov_options import Clusters, NeweyWest, Vcov, checked_vcov, cluster_options
from lineal.models.glm.generalised_model import GeneralisedModel
from lineal.models.glm.settings import (
    CATEGORICAL_FAMILIES,
    FamilyName,
    LinkName,
    Method,
    Settings,
    VarianceName,
    family_and_link,
    require_theta,
    supports_firth,
)
from lineal.models.pooled.pooling import pooling
from lineal.models.survey.fitting import taking_surveys
from lineal.options import chosen, refuse_unused

if TYPE_CHECKING:
    from lineal.models.categorical.vector_model import VectorModel

__all__ = ["FamilyName", "LinkName", "glm"]


@pooling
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
    reference: str | float | None = None,
    zero: str | None = None,
) -> "GeneralisedModel | VectorModel":
    """Fit a generalised linear model. The options that it shares with `lm` mean the same.

    `family` is "binomial", "poisson", "negative_binomial", "gamma", "inverse_gaussian", "gaussian", "quasibinomial",
    "quasipoisson", or "quasi" with any link and a `variance` of "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".
    A binomial response is 0/1, boolean, two levels (the second is the event), cbind(successes, failures), or shares
    with the trials as weights. `method="firth"` penalises the likelihood, which mends separation. A negative
    binomial's `theta` is estimated unless it is given.

    "ordinal" is for ordered categories, labelled codes or numbers, under a "logit", "probit" or "cloglog" link.
    "multinomial" is for unordered categories, each against the `reference` outcome, which by default is the first.

    `zero`, a formula such as "~ 1" or "~ x", mixes a Poisson or negative binomial's counts with structural zeros, whose
    log odds it predicts. Its dot stands for the first formula's terms.

    >>> fit = li.glm("low ~ smoke + lwt", li.dataset("birthwt"), family="binomial")
    >>> fit.tidy(exponentiate=True)["estimate"].round(3).tolist()
    [1.863, 1.967, 0.987]
    """
    name = str(family).lower()
    refuse_unused("only family='multinomial' has one", reference=reference is not None and name != "multinomial")
    options = {"weights": weights, "subset": subset, "zero": zero, **cluster_options(cluster, data)}
    build = partial(build_problem, formula, data, options, offset=offset, contrasts=contrasts, saturated=True)
    vcov = checked_vcov(vcov, cluster is not None)
    if name in CATEGORICAL_FAMILIES:
        from lineal.models.categorical.multinomial import MultinomialModel
        from lineal.models.categorical.ordinal import OrdinalModel, ordinal_link

        unused = {"variance": variance is not None, "theta": theta is not None, "method": method != "ml"}
        refuse_unused(f"family={name!r} has no such choice", **unused, zero=zero is not None)
        _refuse_newey_west(vcov, f"family={name!r}")
        if name == "ordinal":
            link_name = ordinal_link(link)
            return OrdinalModel.fitted_to(build(), vcov, link_name)
        require_choice("link", link or "logit", ["logit"])
        return MultinomialModel.fitted_to(build(), vcov, reference)

    distribution, link_function = family_and_link(family, link, variance)
    firth = chosen("method", method, get_args(Method)) == "firth"
    require_theta(distribution, theta)
    settings = Settings(distribution, link_function, firth, theta)
    if zero is not None:
        from lineal.models.counts.zero_inflated import ZeroInflatedModel, require_inflatable

        require_inflatable(settings)
        _refuse_newey_west(vcov, "a model with zero=")
        return ZeroInflatedModel.fitted_to(build(), vcov, settings)
    if firth and (not supports_firth(distribution, link_function) or vcov != "classical"):
        raise LinealError("method='firth' is for the binomial logit and Poisson log models, without robust errors.")
    return GeneralisedModel.fitted_to(build(), vcov, settings)


def _refuse_newey_west(vcov: Vcov, model: str) -> None:
    if isinstance(vcov, NeweyWest):
        raise LinealError(f"Newey and West's errors are not for {model}. Use cluster= for each series.")
