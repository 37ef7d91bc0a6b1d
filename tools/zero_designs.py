"""Fit random hard zero-inflated designs with lineal, pscl and glmmTMB, and count how often lineal's fit is the worse.

The designs have few rows, little or no inflation, tiny and large counts, little or no overdispersion, and zero parts
that have the wrong predictors. R is $RSCRIPT, or else Rscript on the path. The command exits with 1 if lineal loses by
more than 1e-6.
"""

import numpy as np
import pandas as pd
from hard_designs import compare
from scipy import special

import lineal as li

R_SCRIPT = """
suppressMessages({library(pscl); library(glmmTMB)})
setwd(commandArgs(TRUE))
cases <- read.csv("cases.csv")
log_lik <- function(code) tryCatch(suppressMessages(suppressWarnings(code)), error = function(e) NA)
for (i in seq_len(nrow(cases))) {
  case <- cases[i, ]
  d <- read.csv(paste0(case$seed, ".csv"))
  is_poisson <- case$family == "poisson"
  both <- as.formula(paste(case$formula, sub("~", "|", case$zero)))
  cases$pscl[i] <- log_lik(logLik(zeroinfl(both, d, dist = if (is_poisson) "poisson" else "negbin")))
  family <- if (is_poisson) poisson() else nbinom2()
  m <- log_lik(glmmTMB(as.formula(case$formula), d, family, as.formula(case$zero), se = FALSE))
  cases$glmmTMB[i] <- if (is.list(m)) -m$fit$objective else NA
}
write.csv(cases, "answers.csv", row.names = FALSE)
"""


def design(seed):
    """Return a data set, and the arguments of its fit."""
    rng = np.random.default_rng(seed)
    n = rng.choice([30, 60, 150, 500])
    x, z = rng.normal(size=(2, n))
    a = rng.integers(0, 3, n)
    family = rng.choice(["poisson", "negative_binomial"])
    shape = rng.choice([1e9, 1e9, 3] if family == "poisson" else [0.4, 1.5, 8, 1e9])
    means = np.exp(rng.choice([-0.7, 0.3, 1.2, 3]) + rng.choice([0.3, 0.8]) * x + 0.4 * (a == 1))
    odds = rng.choice([-30, -2.5, -1, 0.7]) + rng.choice([0, 0.8, 2]) * z + rng.choice([0, 0, -1, 1]) * x
    y = rng.poisson(means * rng.gamma(shape, 1 / shape, n)) * (rng.random(n) > special.expit(odds))
    columns = {
        "y": y,
        "x": (x + rng.choice([0, 0, 30])) * rng.choice([1, 1, 1e-2, 1e2]),
        "z": z,
        "a": np.array(["u", "v", "w"])[a],
    }
    formula = rng.choice(["y ~ x", "y ~ x + a", "y ~ x + z + a", "y ~ x * a"])
    zero = rng.choice(["~ 1", "~ z", "~ x", "~ a", "~ x + z", "~ x + z + a"])
    return pd.DataFrame(columns), {"formula": str(formula), "family": str(family), "zero": str(zero)}


if __name__ == "__main__":
    compare(__doc__, design, li.glm, R_SCRIPT, ("pscl", "glmmTMB"))
