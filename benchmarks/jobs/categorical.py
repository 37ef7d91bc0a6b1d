"""Ordinal and multinomial regression."""

import numpy as np
import pandas as pd
from harness import Job, R, normal_table, sum_of
from sklearn.linear_model import LogisticRegression

import lineal as li


def ratings(n, p, n_outcomes=5):
    """The predictors are centred, which suits clm's search."""
    data = normal_table(n, p)
    data -= data.mean()
    latent = data.y + np.random.default_rng(5).logistic(size=n)
    return data.assign(y=pd.qcut(latent, n_outcomes, labels=False))


def newton_cholesky(data):
    """scikit-learn gives every outcome coefficients, of which only the differences are determined."""
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(data.drop(columns="y"), data.y)
    coef = np.column_stack([fit.intercept_, fit.coef_])
    return (coef[1:] - coef[0]).ravel()


def ordinal(name, target, n, p, link="logit"):
    clm = f"coef(summary(clm(ordered(y) ~ {sum_of(p)}, data = d, link = '{link}')))[, 1]"
    return Job(
        name,
        target,
        lambda: ratings(n, p),
        lambda d: li.glm(f"y ~ {sum_of(p)}", d, family="ordinal", link=link).tidy()["estimate"],
        {"R ordinal": R(clm, "library(ordinal)")},
        rtol=1e-5,
    )


JOBS = [
    ordinal("glm, ordinal, 3e5 × 12 with five outcomes", 10, 300_000, 12),
    ordinal("glm, ordinal probit, 200 × 5", 1, 200, 5, "probit"),
    Job(
        "glm, multinomial, 3e5 × 12 with five outcomes",
        3,
        lambda: ratings(300_000, 12),
        lambda d: li.glm(f"y ~ {sum_of(12)}", d, family="multinomial").tidy()["estimate"],
        {"scikit-learn, without errors": newton_cholesky},
        rtol=1e-4,
    ),
]
