"""Fits that are pooled over imputations which have been made already."""

import numpy as np
import pandas as pd
from harness import Job, R, normal_table, sum_of

import lineal as li


def imputations():
    """Twenty copies of 5,000 rows, in which a fifth of three columns' values differ."""
    rng = np.random.default_rng(1)
    table = normal_table(5000, 15)
    table["event"] = 1 * (table["y"] > rng.logistic(size=5000))
    holes = {name: rng.random(5000) < 0.2 for name in ("x1", "x2", "x3")}
    copies = [
        table.assign(copy=number, **{name: table[name] + rows * rng.normal(size=5000) for name, rows in holes.items()})
        for number in range(1, 21)
    ]
    return pd.concat(copies, ignore_index=True)


def job(name, ours, call):
    in_r = f"summary(mice::pool(mice::as.mira(lapply(copies, function(d) {call}))))$std.error"
    return Job(
        f"{name}, pooled over 20 imputations of 5,000 × 15",
        None,
        imputations,
        lambda data: ours(data).tidy()["std_error"],
        {"R mice": R(in_r, "copies <- split(d, d$copy)")},
        rtol=1e-4,
        setup=lambda table: li.imputed(table, by="copy"),
    )


JOBS = [
    job("lm", lambda data: li.lm(f"y ~ {sum_of(15)}", data), f"lm(y ~ {sum_of(15)}, d)"),
    job(
        "Logistic glm",
        lambda data: li.glm(f"event ~ {sum_of(15)}", data, family="binomial"),
        f"glm(event ~ {sum_of(15)}, binomial, d)",
    ),
]
