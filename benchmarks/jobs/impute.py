"""Multiple imputation by chained equations, with the pooled fit."""

import numpy as np
import pandas as pd
from harness import Job, R, normal_table, sum_of

import lineal as li

FORMULA = f"y ~ {sum_of(15)}"


def with_gaps(table):
    return table.mask(np.random.default_rng(2).random(table.shape) < 0.1)


def numbers():
    return with_gaps(normal_table(5000, 15))


def mixed():
    """Eight numbers, four columns of two categories and four of four, of which two are then ordered."""
    table = normal_table(5000, 15)
    for j in range(8, 16):
        labels = list("ab" if j < 12 else "abcd")
        table[f"x{j}"] = pd.qcut(table[f"x{j}"], len(labels), labels).cat.as_unordered()
    return with_gaps(table)


def job(name, data, ordered):
    """Two sets of imputations agree only to within their Monte Carlo error, which is some 5% of a standard error."""
    call = f"with(mice::mice(d, 20, maxit = 10, seed = 1, printFlag = FALSE), lm({FORMULA}))"
    return Job(
        f"impute, 20 × 10 iterations on 5,000 × 16 {name}, with the fit",
        20,
        data,
        lambda d: li.lm(FORMULA, li.impute(d, m=20, iterations=10, seed=1)).tidy()["std_error"],
        {
            "R mice": R(
                f"summary(mice::pool({call}))$std.error", "".join(f"d${x} <- as.ordered(d${x});" for x in ordered)
            )
        },
        rtol=0.15,
        setup=lambda table: table.assign(**{x: table[x].cat.as_ordered() for x in ordered}),
    )


JOBS = [job("numbers", numbers, []), job("of mixed types", mixed, ["x12", "x13"])]
