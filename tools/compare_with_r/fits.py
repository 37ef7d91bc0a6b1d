"""Random models, each as a lineal call and as R code that leaves the fit in `m` and its covariance in `V`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from cases import Analysis, Draw

import lineal as li

ADDITIVE = ("x + z", "x + u + a", "a + b + c", "log(z) + b + x", "poly(k, 2) + a", "x + factor(k > 1) + u")
CROSSED = ("x * a", "a * b", "a * c + x", "x * z + b", "a * b * z", "x * z * b", "a / b", "a / x + b", "(a + b + z)^2")
UNUSUAL = ("1", "0 + x + z", "0 + a + x", "x + offset(z / 9)", "z + k + I(z + k) + b", "x + I(x^2)", "a:b + z")
ANY = ADDITIVE + CROSSED + UNUSUAL

# Response, family, link, and R's family.
FAMILIES = (
    ("event", "binomial", "logit", "binomial"),
    ("event", "binomial", "probit", "binomial"),
    ("cbind(hits, trials - hits)", "binomial", "cloglog", "binomial"),
    ("cbind(hits, trials - hits)", "binomial", "logit", "binomial"),
    ("cbind(hits, trials - hits)", "quasibinomial", "logit", "quasibinomial"),
    ("count", "poisson", "log", "poisson"),
    ("count", "quasipoisson", "log", "quasipoisson"),
    ("positive", "gamma", "inverse", "Gamma"),
    ("positive", "gamma", "log", "Gamma"),
    ("positive", "gaussian", "log", "gaussian"),
    ("positive", "gaussian", "identity", "gaussian"),
)
# R stops on the deviance, which is flat to rounding within about 1e-7 of the optimum, and reports stale weights.
GLM_TOLERANCE = 2e-6
# nlme's optimiser works from finite differences.
GLS_TOLERANCE = 2e-4


@dataclass(frozen=True)
class Model:
    fit: Callable[[], Any]
    r: str
    tolerance: float = 1e-9
    robust: bool = False

    def then(self, lineal: Callable[[Any], Any], r: str, *, tolerance: float = 0, **absolute: float) -> Analysis:
        """An analysis of this fit."""
        return Analysis(lambda: lineal(self.fit()), f"{self.r}\n{r}", max(self.tolerance, tolerance), absolute)


def linear(
    draw: Draw,
    rights: Sequence[str] = ANY,
    *,
    response: str = "y",
    robust: bool = True,
    weights: Sequence[str | None] = (None, None, "w", "w0"),
) -> Model:
    formula, weight = f"{response} ~ {draw.pick(*rights)}", draw.pick(*weights)
    errors, covariance = _errors(draw, robust)
    # R's default tolerance drops columns that lineal, which centres first, deliberately keeps.
    r = f"m <- fitted_model(lm({formula}, d, weights = {weight or 'NULL'}, tol = 1e-11)); {covariance}"
    return Model(partial(li.lm, formula, draw.data, weights=weight, **errors), r, robust=bool(errors))


def generalised(
    draw: Draw, rights: Sequence[str] = ANY, *, robust: bool = True, families: Sequence[tuple[str, ...]] = FAMILIES
) -> Model:
    response, family, link, r_family = draw.pick(*families)
    formula = f"{response} ~ {draw.pick(*rights)}"
    weight = draw.pick(None, None, "k" if family in ("binomial", "poisson") else "w0")
    errors, covariance = _errors(draw, robust)
    r = f"m <- settled_glm({formula}, {r_family}('{link}'), d, weights = {weight or 'NULL'}); {covariance}"
    fit = partial(li.glm, formula, draw.data, family=family, link=link, weights=weight, **errors)
    return Model(fit, r, GLM_TOLERANCE, bool(errors))


def either(draw: Draw, rights: Sequence[str] = ANY, *, robust: bool = True) -> Model:
    return draw.pick(linear, linear, generalised)(draw, rights, robust=robust)


def excuse_lower_maximum(fit: Callable[[], Any], package: str) -> str:
    """Return R code that sets a case aside if the likelihood of `m` is below lineal's, and so is not at the maximum."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return f"\nexcuse_if(logLik(m) < {float(fit().log_lik)} - 1e-4, '{package} stops at a lower likelihood')\n"
    except li.LinealError:
        return "\n"


def _errors(draw: Draw, robust: bool) -> tuple[dict[str, str], str]:
    if not robust or draw.chance(0.6):
        return {}, "V <- vcov(m, complete = FALSE); df <- test_df(m)"
    name = draw.pick("HC0", "HC1", "HC2", "HC3", "cluster", "cluster")
    if name == "cluster":
        kind = draw.pick("HC0", "HC1")  # CR2 gives each contrast its own df, and so is a kind of its own.
        return {"cluster": "site", "vcov": kind}, f"V <- clustered(m, d, '{kind}'); df <- attr(V, 'df')"
    return {"vcov": name}, f"V <- robust(m, d, '{name}'); df <- test_df(m)"
