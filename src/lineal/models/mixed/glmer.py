"""`glmer`: the generalised linear mixed model."""

from functools import partial

from lineal.data.inputs import Data
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.models.categorical.ordinal import ordinal_link
from lineal.models.core.building import PerRow, build_problem
from lineal.models.glm.settings import LinkName
from lineal.models.mixed.glmer_model import GeneralisedMixedModel
from lineal.models.mixed.glmer_settings import MixedFamilyName, MixedSettings, checked_nodes
from lineal.models.mixed.ordinal_model import OrdinalMixedModel
from lineal.models.pooled.pooling import pooling
from lineal.options import refuse_unused


@pooling
def glmer(
    formula: str,
    data: Data,
    *,
    family: MixedFamilyName | None = None,
    link: LinkName | None = None,
    weights: PerRow = None,
    offset: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    quadrature: int | None = None,
    theta: float | None = None,
) -> GeneralisedMixedModel | OrdinalMixedModel:
    """Fit a generalised linear mixed model by maximum likelihood. Random terms are written as for `lmer`.

    `family` is "binomial", "poisson", "negative_binomial", "gamma" or "ordinal", with the responses, links and `theta`
    that `glm` takes. A weight multiplies its row's log-likelihood. The random effects are integrated out by Laplace's
    approximation, or, if each group has only one, by adaptive Gauss-Hermite `quadrature` with that many nodes, which
    matters most for binary outcomes in small groups. Standard errors allow for the estimation of the variances.

    >>> herds = li.dataset("cbpp")
    >>> fit = li.glmer("cbind(incidence, size - incidence) ~ period + (1 | herd)", herds, family="binomial")
    >>> fit.tidy(exponentiate=True)["estimate"].round(3).tolist()
    [0.247, 0.371, 0.323, 0.206]
    """
    if family is None:
        raise LinealError(
            "glmer needs a family, such as family='binomial' or 'poisson'. For a normal one, use li.lmer."
        )
    options = {"weights": weights, "subset": subset}
    build = partial(build_problem, formula, data, options, offset=offset, contrasts=contrasts, mixed=True)
    if str(family).lower() == "ordinal":
        refuse_unused("family='ordinal' has no such choice", theta=theta is not None)
        choices = ordinal_link(link), checked_nodes(quadrature)
        return OrdinalMixedModel.fitted_to(build(), *choices)
    settings = MixedSettings.checked(family, link, quadrature, theta)
    return GeneralisedMixedModel.fitted_to(build(), settings)
