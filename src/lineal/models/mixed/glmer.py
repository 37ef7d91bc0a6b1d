"""`glmer`: the generalised linear mixed model."""

from lineal.data.inputs import Data
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.models.core.building import PerRow, build_problem
from lineal.models.glm.settings import LinkName
from lineal.models.mixed.glmer_model import GeneralisedMixedModel
from lineal.models.mixed.glmer_settings import MixedFamilyName, MixedSettings
from lineal.models.pooled.pooling import pooling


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
) -> GeneralisedMixedModel:
    """Fit a generalised linear mixed model by maximum likelihood. Random terms are written as for `lmer`.

    `family` is "binomial", "poisson", "negative_binomial" or "gamma", with the responses, links and `theta` that `glm`
    takes. A weight multiplies its row's log-likelihood. The random effects are integrated out by Laplace's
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
    settings = MixedSettings.checked(family, link, quadrature, theta)
    options = {"weights": weights, "subset": subset}
    problem = build_problem(formula, data, options, offset=offset, contrasts=contrasts, mixed=True)
    return GeneralisedMixedModel.fitted_to(problem, settings)
