"""Survey samples. Declaring the design is timed for lineal, and not for R."""

import numpy as np
from harness import Job, R, normal_table, sum_of

import lineal as li

FORMULA = f"event ~ {sum_of(10)}"
STRATIFIED = "library(survey); s <- svydesign(~1, strata = ~stratum, weights = ~w, data = d)"
CLUSTERED = "library(survey); s <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d)"


def households(n=300_000):
    """There are 100 strata, each of 20 clusters."""
    rng = np.random.default_rng(23)
    data = normal_table(n, 10)
    psu = rng.integers(0, 2000, n)
    y = data.y + rng.normal(0, 0.3, 2000)[psu]
    groups = {"g": rng.integers(0, 5, n), "h": rng.integers(0, 4, n)}
    event = 1.0 * (y > rng.logistic(size=n))
    return data.assign(y=y, event=event, psu=psu, stratum=psu // 20, w=rng.lognormal(5, 0.6, n), **groups)


def clustered(data):
    return li.survey(data, weights="w", strata="stratum", cluster="psu")


def stratified(data):
    return li.survey(data, weights="w", strata="stratum")


JOBS = [
    Job(
        "survey, logistic, 3e5 × 10 in 2,000 clusters",
        10,
        households,
        lambda d: li.glm(FORMULA, clustered(d), family="binomial").tidy()[["estimate", "std_error"]],
        {"R survey": R(f"t(coef(summary(svyglm({FORMULA}, s, family = quasibinomial)))[, 1:2])", CLUSTERED)},
        rtol=1e-4,
    ),
    Job(
        "survey, linear, 3e5 × 10 in strata alone",
        None,
        households,
        lambda d: li.lm(f"y ~ {sum_of(10)}", stratified(d)).tidy()["std_error"],
        {"R survey": R(f"SE(svyglm(y ~ {sum_of(10)}, s))", STRATIFIED)},
    ),
    Job(
        "survey, Rao-Scott test, 3e5 rows in 5 × 4 cells",
        None,
        households,
        lambda d: li.chisq_test("~ g + h", clustered(d)).tidy()["statistic"],
        {"R survey": R("svychisq(~ g + h, s)$statistic", CLUSTERED)},
    ),
]
