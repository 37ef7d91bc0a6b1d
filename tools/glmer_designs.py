"""Fit random hard designs with `glmer`, glmmTMB and lme4, and count how often lineal's likelihood is the worse.

The designs have unbalanced and tiny groups, variances near zero, correlations near 1, rare events and badly scaled
predictors. R is $RSCRIPT, or else Rscript on the path. The command exits with 1 if lineal loses by more than 1e-6.
"""

import numpy as np
import pandas as pd
from hard_designs import compare
from scipy import special

import lineal as li

FAMILIES = [
    ("binomial", "logit"),
    ("binomial", "logit"),
    ("binomial", "probit"),
    ("binomial", "cloglog"),
    ("poisson", "log"),
    ("negative_binomial", "log"),
    ("gamma", "log"),
]
RANDOM_TERMS = [
    "(1 | g)",
    "(x | g)",
    "(x || g)",
    "(1 | g) + (1 | h)",
    "(x | g) + (1 | h)",
    "(x | g) + (x | h)",
    "(1 | top/g)",
    "(x + z | g)",
    "(0 + a | g)",
]
# lme4 takes the expected information, which is the observed one only under a canonical link.
R_SCRIPT = """
suppressMessages({library(lme4); library(glmmTMB)})
setwd(commandArgs(TRUE))
cases <- read.csv("cases.csv")
log_lik <- function(code) tryCatch(suppressMessages(suppressWarnings(code)), error = function(e) NA)
for (i in seq_len(nrow(cases))) {
  case <- cases[i, ]
  d <- read.csv(paste0(case$seed, ".csv"))
  f <- as.formula(case$formula)
  family <- switch(case$family, binomial = binomial(case$link), poisson = poisson(), gamma = Gamma("log"), nbinom2())
  cases$glmmTMB[i] <- log_lik(-glmmTMB(f, d, family, se = FALSE)$fit$objective)
  is_canonical <- case$link == "logit" || case$family == "poisson"
  control <- glmerControl("bobyqa", tolPwrss = 1e-13, calc.derivs = FALSE, check.nobs.vs.nRE = "ignore")
  cases$lme4[i] <- if (is_canonical) log_lik(logLik(glmer(f, d, family, control = control))) else NA
}
write.csv(cases, "answers.csv", row.names = FALSE)
"""


def design(seed):
    """Return a data set, and the arguments of its fit."""
    rng = np.random.default_rng(seed)
    family, link = FAMILIES[rng.integers(len(FAMILIES))]
    n_groups = rng.choice([6, 12, 30, 60])
    g = np.repeat(np.arange(n_groups), 1 + rng.negative_binomial(2, 2 / (2 + rng.choice([3, 6, 15])), n_groups))
    n = len(g)
    h = rng.integers(0, rng.choice([4, 10]), n)
    x, z = rng.normal(size=(2, n))
    a = rng.integers(0, 2, n)

    def effects(codes):
        common, own = rng.normal(size=(2, codes.max() + 1))
        correlation = rng.choice([0, 0.5, 0.99, -1])
        slopes = correlation * common + np.sqrt(1 - correlation**2) * own
        sds = rng.choice([0, 0.03, 0.4, 1.0], 2)
        return sds[0] * common[codes] + 0.7 * sds[1] * slopes[codes] * x

    eta = rng.choice([-1.5, 0, 1]) + 0.5 * x - 0.3 * z + 0.4 * a + effects(g) + effects(h) / 2 + effects(g // 3) / 2
    trials = rng.integers(1, rng.choice([2, 2, 12]), n)
    response = "y"
    if family == "binomial":
        y = rng.binomial(trials, special.expit(eta))
        response = "cbind(y, trials - y)"
    elif family == "gamma":
        y = rng.gamma(rng.choice([0.7, 4, 50]), np.exp(eta))
    else:
        shape = 1e9 if family == "poisson" else rng.choice([0.7, 4, 1e9])
        y = rng.poisson(np.exp(eta) * rng.choice([1, 1, 30]) * rng.gamma(shape, 1 / shape, n))
    columns = {
        "y": y,
        "trials": trials,
        "x": (x + rng.choice([0, 0, 30])) * rng.choice([1, 1, 1e-3, 1e3]),
        "z": z * rng.choice([1, 100]),
        "a": np.array(["u", "v"])[a],
        "g": [f"g{code}" for code in g],
        "h": [f"h{code}" for code in h],
        "top": [f"t{code}" for code in g // 3],
    }
    formula = f"{response} ~ x + z + a + {rng.choice(RANDOM_TERMS)}"
    return pd.DataFrame(columns), {"formula": formula, "family": family, "link": link}


if __name__ == "__main__":
    compare(__doc__, design, li.glmer, R_SCRIPT, ("glmmTMB", "lme4"))
