"""Factor models: invariance, ordinal items and missing values."""

import numpy as np
import pandas as pd
from harness import Job, R

import lineal as li


def factors(count, size):
    return "; ".join(f"f{j} =~ " + " + ".join(f"x{j * size + i}" for i in range(size)) for j in range(count))


def items(n, count, size):
    """Correlated factors, with small cross-loadings that the models leave out."""
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(n, count)) * 0.8 + rng.normal(size=(n, 1)) * 0.6
    loadings = np.kron(np.eye(count), np.ones(size)) * rng.uniform(0.5, 0.9, count * size)
    loadings += rng.normal(0, 0.03, loadings.shape)
    return pd.DataFrame(scores @ loadings + 0.7 * rng.normal(size=(n, count * size))).add_prefix("x")


def with_gaps():
    table = items(3000, 3, 6)
    return table.mask(np.random.default_rng(2).random(table.shape) < 0.1)


def fit_and_loadings(fit):
    return np.append(fit.glance()["chisq"], fit.tidy()["estimate"][:6])


def in_lavaan(call):
    return R(f"{{m <- lavaan::{call}; c(m@test[[1]]$stat, lavaan::parameterEstimates(m)$est[1:6])}}")


TRAITS = "; ".join(f"{trait} =~ " + " + ".join(f"{trait}{i}" for i in (2, 1, 3, 4, 5)) for trait in "ACENO")

JOBS = [
    Job(
        "invariance, 25 items",
        10,
        lambda: li.dataset("bfi"),
        lambda d: li.invariance(TRAITS, d, group="gender").tidy()["chisq"],
        {
            "R lavaan": R(
                f"sapply(1:4, function(k) lavaan::cfa('{TRAITS}', d, group = 'gender', "
                "bad.marker.crit = 0, "  # Its search for other markers fails here, and takes most of the time.
                "group.equal = c('', 'loadings', 'intercepts', 'residuals')[1:k])@test[[1]]$stat)"
            )
        },
        rtol=1e-5,
    ),
    Job(
        "cfa, 60 ordinal items",
        5,
        lambda: items(2000, 6, 10).apply(np.digitize, bins=[-1.2, -0.4, 0.3, 1.1]),
        lambda d: fit_and_loadings(li.cfa(factors(6, 10), d, ordered=True)),
        {"R lavaan": in_lavaan(f"cfa('{factors(6, 10)}', d, ordered = TRUE)")},
        rtol=1e-4,
    ),
    Job(
        "cfa by FIML, 3,000 × 18",
        10,
        with_gaps,
        lambda d: fit_and_loadings(li.cfa(factors(3, 6), d, missing="fiml")),
        {"R lavaan": in_lavaan(f"cfa('{factors(3, 6)}', d, missing = 'ml')")},
        rtol=1e-4,
    ),
]
