"""Imputation, against mice. Both sides are random, so the tolerances are those of Monte Carlo error."""

import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind

import lineal as li

FEWEST_ROWS = 30


@kind
def impute(draw: Draw) -> Analysis:
    """The pooled estimates may differ by half a standard error, and the errors by a fifth."""
    names = ["y", "x", *draw.pick(["z"], ["z", "b"], ["k", "a"], ["z", "b", "c"])]
    table = draw.data[names]
    for name in draw.rng.choice(names, 2, replace=False):
        table = table.assign(**{name: table[name].mask(draw.rng.random(len(table)) < draw.pick(0.1, 0.2))})
    draw.data = table
    formula = f"y ~ {' + '.join(names[1:])}"
    # With few complete rows, the error from 40 imputations varies by a tenth from seed to seed.
    m = 40 if len(table.dropna()) >= FEWEST_ROWS else 200
    r = f"""excuse_if(nrow(d) < {FEWEST_ROWS}, "with so few rows the priors decide, and mice's differ")
    d[] <- lapply(d, function(v) if (is.character(v)) factor(v) else v)
    rarest <- min(Inf, unlist(lapply(Filter(is.factor, d), table)))
    excuse_if(rarest < 5, "mice's made-up rows inflate a rare level")
    d[c("y", "x")] <- scale(d[c("y", "x")])  # mice leaves out a column in small units, as constant.
    s <- summary(mice::pool(with(mice::mice(d, {m}, maxit = 3, seed = 1, printFlag = FALSE), lm({formula}))))
    full <- sqrt(diag(vcov(lm({formula}, d))))
    list(in_errors = s$estimate / full, log_error = log(s$std.error))"""

    def ours() -> pd.DataFrame:
        units = {name: (table[name] - table[name].mean()) / table[name].std() for name in ("y", "x")}
        filled = li.impute(table, m=m, iterations=3, seed=1)
        standardised = filled.apply(
            lambda copy: copy.assign(**{name: (copy[name] - table[name].mean()) / table[name].std() for name in units})
        )
        pooled = li.lm(formula, standardised).tidy()
        errors = li.lm(formula, table.assign(**units)).tidy()["std_error"]
        return pd.DataFrame({"in_errors": pooled["estimate"] / errors, "log_error": np.log(pooled["std_error"])})

    return Analysis(ours, r, absolute={"in_errors": 0.5, "log_error": 0.2})


@kind
def missing_patterns(draw: Draw) -> Analysis:
    draw.data = draw.data.mask(draw.rng.random(draw.data.shape) < draw.pick(0.002, 0.02, 0.2))
    r = """excuse_if(!anyNA(d), "md.pattern prints a picture of a mouse")
    p <- mice::md.pattern(d, plot = FALSE); last <- nrow(p)
    n <- as.numeric(rownames(p)[-last]); gaps <- p[-last, ncol(p)]; o <- order(-n, gaps)
    list(n = n[o], n_missing = gaps[o])"""
    return Analysis(lambda: li.missing_patterns(draw.data), r)
