"""Generalised least squares with correlated errors. lineal's times include Satterthwaite's df, which nlme's lack."""

import numpy as np
from harness import Job, R, normal_table, sum_of

import lineal as li

FORMULA = f"y ~ {sum_of(5)}"


def series(n_subjects, n_times, missed=0.0):
    rng = np.random.default_rng(2)
    errors = rng.normal(size=(n_subjects, n_times))
    for time in range(1, n_times):
        errors[:, time] = 0.7 * errors[:, time - 1] + np.sqrt(0.51) * errors[:, time]
    ids, times = np.indices(errors.shape).reshape(2, -1)
    table = normal_table(errors.size, 5)
    table = table.assign(y=table.y + 3 * errors.ravel(), id=ids, time=times + 1)
    return table[rng.random(len(table)) >= missed]


def autoregressive(d):
    return li.gls(FORMULA, d, correlation=li.cor_ar1("~ time | id")).tidy()["statistic"]


def repeated_measures(d, df="satterthwaite"):
    visits = {"correlation": li.cor_unstructured("~ time | id"), "variance": li.var_ident("time")}
    return li.gls(f"{FORMULA} + factor(time)", d, df=df, **visits).tidy()["df"]


NLME = {"R nlme": R(f"coef(summary(gls({FORMULA}, d, corAR1(form = ~ time | id))))[, 3]", "library(nlme)")}


def mmrm(options=""):
    code = f"coef(summary(mmrm({FORMULA} + time + us(time | id), d{options})))[, 'df']"
    return {"R mmrm": R(code, "library(mmrm); d$time <- factor(d$time); d$id <- factor(d$id)")}


JOBS = [
    Job("gls with AR(1), 1e5 rows of 10,000 subjects", 10, lambda: series(10_000, 10), autoregressive, NLME, rtol=1e-4),
    Job("gls with AR(1), 1e5 rows with gaps", 10, lambda: series(11_100, 10, 0.1), autoregressive, NLME, rtol=1e-4),
    Job(
        "gls, unstructured, 1,000 subjects × 8 visits with gaps",
        None,
        lambda: series(1000, 8, 0.1),
        repeated_measures,
        mmrm(),
        rtol=1e-2,  # mmrm stops early.
    ),
    Job(
        "gls, unstructured, Kenward-Roger, 200 subjects × 6 visits with gaps",
        None,
        lambda: series(200, 6, 0.1),
        lambda d: repeated_measures(d, "kenward-roger"),
        mmrm(", method = 'Kenward-Roger', vcov = 'Kenward-Roger-Linear'"),
        rtol=1e-2,
    ),
]
