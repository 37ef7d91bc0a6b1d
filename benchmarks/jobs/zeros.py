"""Zero-inflated counts. Every contender works out the standard errors too."""

import numpy as np
from harness import Job, R, normal_table, sum_of
from scipy import special
from statsmodels.discrete import count_model

import lineal as li

N_COUNT = 6
N_ZERO = 3
FORMULA = f"y ~ {sum_of(N_COUNT)}"
ZERO = f"~ {sum_of(N_ZERO)}"


def counts(n, shape):
    table = normal_table(n, N_COUNT)
    rng = np.random.default_rng(3)
    means = np.exp(1 + 0.3 * (table["x1"] - 1) - 0.2 * (table["x4"] - 4) + 0.1 * (table["x6"] - 6))
    is_count = rng.random(n) > special.expit(0.8 * (table["x2"] - 2) - 0.4 * (table["x1"] - 1) - 0.8)
    return table.assign(y=1.0 * is_count * rng.poisson(means if shape is None else rng.gamma(shape, means / shape)))


def by_statsmodels(model, d):
    """It has the zero part first, and α last. Its own default stops before the maximum."""
    x = np.column_stack([np.ones(len(d)), d.drop(columns="y")])
    fit = model(d["y"].to_numpy(), x, exog_infl=x[:, : N_ZERO + 1]).fit(method="bfgs", maxiter=500, disp=0)
    return np.roll(fit.params[: N_COUNT + N_ZERO + 2], -N_ZERO - 1)


def inflated(name, n, shape):
    family, dist, tmb = ("poisson",) * 3 if shape is None else ("negative_binomial", "negbin", "nbinom2")
    model = count_model.ZeroInflatedPoisson if shape is None else count_model.ZeroInflatedNegativeBinomialP
    return Job(
        name,
        2,
        lambda: counts(n, shape),
        lambda d: li.glm(FORMULA, d, family=family, zero=ZERO).tidy()["estimate"],
        {
            "statsmodels": lambda d: by_statsmodels(model, d),
            "R pscl": R(f"coef(zeroinfl({FORMULA} | {sum_of(N_ZERO)}, d, dist = '{dist}'))", "library(pscl)"),
            "R glmmTMB": R(f"unlist(fixef(glmmTMB({FORMULA}, d, {tmb}, {ZERO}))[1:2])", "library(glmmTMB)"),
        },
        rtol=5e-3,
    )


JOBS = [
    inflated("Zero-inflated Poisson, 5e4 rows × (6 + 3)", 50_000, None),
    inflated("Zero-inflated negative binomial, 5e4 rows × (6 + 3)", 50_000, 2),
    inflated("Zero-inflated negative binomial, 1,000 rows × (6 + 3)", 1000, 2),
]
