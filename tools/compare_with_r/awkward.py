"""Tables that are awkward in the ways that real ones are."""

import numpy as np
import pandas as pd
from scipy.special import expit


def awkward_table(rng: np.random.Generator) -> pd.DataFrame:
    """Every table has the same columns.

    Predictors: x (any scale and origin), z (positive), u (often close to x), k (few values), factors a, b and c.
    Responses: y, y2, positive, event, count, and hits out of trials. Also w, w0 (some zero) and site.
    """
    n = int(rng.choice([8, 14, 25, 45, 80, 160], p=[0.05, 0.1, 0.2, 0.25, 0.25, 0.15]))
    x, z = rng.normal(size=n), rng.uniform(0.5, 6, n)
    a = _factor(rng, n, ["low", "Mid", "top", "upper"][: rng.integers(3, 5)])
    b, c = _factor(rng, n, ["no", "Yes"]), _factor(rng, n, ["p", "q", "r"])
    if rng.random() < 0.25:
        c[(a == "low") & (c == "r")] = "p"  # An empty cell.
    signal = 0.6 * x + 0.2 * (z - 3) + 0.6 * (a == "top") - 0.5 * (b == "Yes") + 0.15 * x * (z - 3)
    trials, w = rng.integers(1, 12, n), rng.lognormal(0, rng.choice([0.3, 1.5]), n)
    table = pd.DataFrame(
        {
            "x": x,
            "z": z,
            "u": x + rng.normal(size=n) * rng.choice([1, 1, 1e-3]),
            "k": rng.poisson(2, n),
            "a": a,
            "b": b,
            "c": c,
            "y": signal + rng.standard_t(5, n) * (0.5 + z / 4),
            "y2": signal / 2 + rng.normal(size=n),
            "positive": np.exp(1 + signal / 4) * rng.gamma(8, 1 / 8, n),
            "event": rng.binomial(1, expit(signal)),
            "count": rng.poisson(np.exp(1.5 + signal / 2) * rng.gamma(3, 1 / 3, n)),
            "hits": rng.binomial(trials, expit(signal)),
            "trials": trials,
            "w": w,
            "w0": np.where(rng.random(n) < 0.12, 0, w),
            "site": rng.integers(0, 14, n),
        }
    )
    if rng.random() < 0.3:  # Ties.
        table[["x", "y", "y2"]] = table[["x", "y", "y2"]].round(rng.integers(0, 2))
    table["x"] = (table["x"] + rng.choice([0, 0, 5, 300])) * rng.choice([1, 1, 1, 1e-5, 1e5])
    table[["y", "y2"]] = (table[["y", "y2"]] + rng.choice([0, 0, 10, 1e3])) * rng.choice([1, 1, 1, 1e-6, 1e7])
    if rng.random() < 0.4:
        for name in rng.choice(["x", "z", "u", "a", "b", "y", "y2", "event", "count", "w"], 3, replace=False):
            table[name] = table[name].mask(rng.random(n) < 0.08)
    return table


def _factor(rng: np.random.Generator, n: int, levels: list[str]) -> np.ndarray:
    return rng.choice(levels, n, p=rng.dirichlet(np.full(len(levels), 5.0)))
