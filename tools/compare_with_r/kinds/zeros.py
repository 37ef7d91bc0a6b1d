"""Zero-inflated counts, against pscl. Whether the highest maximum is found is left to tools/zero_designs.py."""

from functools import partial

from cases import Analysis, Draw, kind
from fits import Model, excuse_lower_maximum
from scipy.special import expit

import lineal as li

# pscl takes predictors in their own units, so x, whose units are awkward, is left out.
COUNTS = ("z + a", "a + b", "log(z) + k", "poly(z, 2)", "0 + b + z", "b + offset(log(z))")
ZEROS = ("1", "1", "z", "b", "offset(z / 9)")
TOLERANCE = 2e-4  # pscl's Hessian is by differences.


def _inflated(draw: Draw) -> Model:
    data = draw.data
    data["count"] *= draw.rng.random(len(data)) > expit(data["z"].fillna(3) / 3 - 1.5)
    count, zero = draw.pick(*COUNTS), draw.pick(*ZEROS)
    family, dist = draw.pick(("poisson", "poisson"), ("negative_binomial", "negbin"))
    weight = draw.pick(None, "trials") if family == "poisson" else None  # pscl mistakes a weighted theta's gradient.
    r = f"""m <- pscl::zeroinfl(count ~ {count} | {zero}, d, dist = "{dist}", weights = {weight or "NULL"},
                               reltol = 1e-15)
    V <- vcov(m)
    excuse_if(anyNA(V) || min(diag(V)) <= 0 || max(diag(V)) > 100, "separation or no inflation: no finite estimate")
    excuse_if(m$theta > 1000, "theta is infinite, and pscl stops on the way")"""
    fit = partial(li.glm, f"count ~ {count}", data, family=family, zero=f"~ {zero}", weights=weight)
    return Model(fit, r + excuse_lower_maximum(fit, "pscl"), TOLERANCE)


@kind
def zero_inflated(draw: Draw) -> Analysis:
    return _inflated(draw).then(lambda fit: fit, "list(estimate = coef(m), std_error = sqrt(diag(V)))", estimate=1e-6)


@kind
def zero_inflated_predict(draw: Draw) -> Analysis:
    model = _inflated(draw)
    options, r = draw.pick(
        ({}, "predict(m)"),
        ({"component": "zero"}, "predict(m, type = 'zero')"),
        ({"counts": range(3)}, "c(t(predict(m, type = 'prob', at = 0:2)))"),
    )
    return model.then(lambda fit: fit.predict(**options), f"list(estimate = {r})")
