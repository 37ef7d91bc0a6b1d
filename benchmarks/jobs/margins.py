"""Average marginal effects, with the fit that they come from."""

import statsmodels.api as sm
from harness import Job, sum_of

import lineal as li
from jobs.glm import binary


def with_dummies():
    data = binary(200_000, 8)
    return data.assign(**{f"x{j}": 1.0 * (data[f"x{j}"] > j) for j in range(5, 9)})


def ours(data):
    fit = li.glm(f"y ~ {sum_of(8)}", data, family="binomial")
    return li.marginal_effects(fit).tidy()[["estimate", "std_error"]]


def statsmodels(data):
    effects = sm.Logit(data.y, sm.add_constant(data.drop(columns="y"))).fit(disp=0).get_margeff(dummy=dummies(data))
    return list(zip(effects.margeff, effects.margeff_se, strict=True))


def dummies(data):
    return set(data.x8[:20]) <= {0, 1}


JOBS = [
    Job("marginal_effects, logistic, 2e5 × 8", 3, lambda: binary(200_000, 8), ours, {"statsmodels": statsmodels}, 1e-5),
    Job("marginal_effects, with four 0/1 variables", 3, with_dummies, ours, {"statsmodels": statsmodels}, 1e-5),
]
