"""Generalised linear mixed models."""

import glmm
import numpy as np
import pandas as pd
from harness import Job, R
from scipy import special

import lineal as li

SLOPE = "y ~ x + z + (1 + x | g)"
CROSSED = "y ~ a + b + (1 + a + b | subject) + (1 + a + b | item)"


def pupils(n=200_000, n_groups=2000):
    rng = np.random.default_rng(5)
    g = rng.integers(0, n_groups, n)
    x, z = rng.normal(size=(2, n))
    intercepts, slopes = rng.multivariate_normal([0, 0], [[0.8, 0.15], [0.15, 0.25]], n_groups).T
    eta = -0.4 + intercepts[g] + (0.5 + slopes[g]) * x - 0.3 * z
    return pd.DataFrame({"y": rng.binomial(1, special.expit(eta)) * 1.0, "x": x, "z": z, "g": pd.Categorical(g)})


def trials(n_subjects=100, n_items=80):
    rng = np.random.default_rng(6)
    subject, item = np.divmod(np.arange(n_subjects * n_items), n_items)
    a, b = rng.choice([-0.5, 0.5], (2, len(item)))
    covariance = 0.35 * np.eye(3) + 0.15
    effects = rng.multivariate_normal([0.3, 0.5, -0.3], covariance, n_subjects)[subject]
    effects += rng.multivariate_normal([0, 0, 0], covariance, n_items)[item]
    y = rng.binomial(1, special.expit(effects[:, 0] + effects[:, 1] * a + effects[:, 2] * b)) * 1.0
    return pd.DataFrame({"y": y, "a": a, "b": b, "subject": pd.Categorical(subject), "item": pd.Categorical(item)})


def ratings(table):
    """Cut a latent variable that has the table's binary outcome as a part."""
    latent = 3 * table["y"] + np.random.default_rng(7).logistic(size=len(table))
    return table.assign(y=np.searchsorted([-0.5, 1, 2.5, 4], latent) + 1.0)


def ordinal(name, data, formula):
    """The answer that is compared is the estimates, as clmm's errors are from coarse differences."""
    return Job(
        name,
        2,
        lambda: ratings(data()),
        lambda d: li.glmer(formula, d, family="ordinal").tidy()["estimate"],
        {"R clmm": R(f"coef(summary(clmm({formula}, data = d)))[, 1]", "library(ordinal); d$y <- ordered(d$y)")},
        rtol=1e-3,
    )


def logistic(name, target, data, formula):
    """The answer that is compared is the standard errors, which depend on every parameter."""
    return Job(
        name,
        target,
        data,
        lambda d: li.glmer(formula, d, family="binomial").tidy()["std_error"],
        {
            "glmm": lambda d: glmm.fit(d, formula, family="binomial").se,
            "R glmmTMB": R(f"coef(summary(glmmTMB({formula}, d, binomial)))$cond[, 2]", "library(glmmTMB)"),
        },
        rtol=1e-3,
    )


JOBS = [
    logistic("glmer, logistic, 2e5 rows, 2,000 groups, a random slope", 3, pupils, SLOPE),
    logistic("glmer, logistic, 100 × 80 crossed, three correlated effects each", 4, trials, CROSSED),
    ordinal("glmer, ordinal, 1e4 rows, 200 groups, a random slope", lambda: pupils(10_000, 200), SLOPE),
    ordinal("glmer, ordinal, 60 × 40 crossed", lambda: trials(60, 40), "y ~ a + b + (1 | subject) + (1 | item)"),
]
