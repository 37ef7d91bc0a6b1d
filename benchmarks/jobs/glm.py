"""Generalised linear models and ROC curves."""

import numpy as np
import statsmodels.api as sm
from harness import Job, R, normal_table, sum_of
from sklearn.linear_model import LogisticRegression

import lineal as li
from jobs.lm import FIXEST


def binary(n=1_000_000, p=20):
    data = normal_table(n, p)
    return data.assign(y=(data.y > np.random.default_rng(4).logistic(size=n)).astype(float))


def counts():
    data = normal_table(200_000, 6, seed=8).assign(g=lambda d: [f"g{i % 30:02}" for i in d.index])
    return data.assign(y=np.random.default_rng(8).poisson(np.exp(data.y / 4))).astype({"g": "category"})


def newton_cholesky(data):
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(data.drop(columns="y"), data.y)
    return [*fit.intercept_, *fit.coef_[0]]


def logistic(name, target, n, p):
    return Job(
        name,
        target,
        lambda: binary(n, p),
        lambda d: li.glm(f"y ~ {sum_of(p)}", d, family="binomial").tidy()["estimate"],
        {
            "scikit-learn, without errors": newton_cholesky,
            "statsmodels": lambda d: sm.Logit(d.y, sm.add_constant(d.drop(columns="y"))).fit(disp=0).params,
        },
        rtol=1e-5,
    )


JOBS = [
    logistic("glm, logistic, 1e6 × 20", 3, 1_000_000, 20),
    logistic("glm, logistic, 8e5 × 16", 5, 800_000, 16),
    Job(
        "glm, logistic, 200 × 5",
        1,
        lambda: binary(200, 5),
        lambda d: li.glm(f"y ~ {sum_of(5)}", d, family="binomial").tidy()["estimate"],
        {"R glm": R(f"coef(summary(glm(y ~ {sum_of(5)}, binomial, d)))[, 1]")},
    ),
    Job(
        "glm, Poisson, 2e5 rows with a factor of 30",
        2,
        counts,
        lambda d: li.glm(f"y ~ g + {sum_of(6)}", d, family="poisson").tidy()["estimate"],
        {"R fixest": R(f"coeftable(fepois(y ~ g + {sum_of(6)}, d, vcov = 'iid'))[, 1]", FIXEST)},
        rtol=1e-5,
    ),
    Job(
        "roc with its interval, 1e6 scores",
        2,
        lambda: binary(p=1),
        lambda d: li.roc(d.y, -d.x1).glance()[["conf_low", "auc", "conf_high"]],
        {"R pROC": R("pROC::ci.auc(pROC::roc(d$y, -d$x1, direction = '<', quiet = TRUE))")},
    ),
]
