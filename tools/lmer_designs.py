"""Fit random hard designs with `lmer` and with each of lme4's optimisers, and compare the likelihoods.

The designs have unbalanced and tiny groups, variances near zero, correlations near 1 and badly scaled predictors. R is
$RSCRIPT, or else Rscript on the path. The command exits with 1 if lineal loses to lme4's best by more than 1e-6.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import lineal as li

MARGIN = 1e-6
RANDOM_TERMS = [
    "(1 | g)",
    "(x | g)",
    "(x || g)",
    "(0 + x | g)",
    "(x + z | g)",
    "(a | g)",
    "(1 | top/g)",
    "(x | top/g)",
    "(1 | g) + (1 | h)",
    "(x | g) + (1 | h)",
    "(x | g) + (z | h)",
    "(1 | top/g) + (1 | h)",
]
R_SCRIPT = """
suppressMessages(library(lme4))
setwd(commandArgs(TRUE))
cases <- read.csv("cases.csv")
optimisers <- list(nloptwrap = list(xtol_abs = 1e-10, ftol_abs = 1e-10), bobyqa = list(), Nelder_Mead = list(),
                   nlminbwrap = list())
for (i in seq_len(nrow(cases))) {
  d <- read.csv(paste0(cases$seed[i], ".csv"))
  cases$lme4[i] <- max(sapply(names(optimisers), function(name) {
    control <- lmerControl(name, optCtrl = optimisers[[name]], calc.derivs = FALSE, check.nobs.vs.nRE = "ignore")
    fit <- function() lmer(as.formula(cases$formula[i]), d, cases$method[i] == "REML", control, weights = w)
    tryCatch(suppressMessages(suppressWarnings(logLik(fit()))), error = function(e) -Inf)
  }))
}
cases$lme4 <- sprintf("%.17g", cases$lme4)
write.csv(cases, "answers.csv", row.names = FALSE)
"""


def design(seed):
    """Return a formula, a method and data."""
    rng = np.random.default_rng(seed)
    n_groups = rng.choice([5, 8, 12, 20, 40, 80])
    sizes = 1 + rng.poisson(rng.choice([2, 4, 10]) * rng.lognormal(0, rng.choice([0.1, 0.6, 1.2]), n_groups))
    g = np.arange(n_groups).repeat(sizes)
    n = len(g)
    groups = {"g": g, "top": g % max(n_groups // 3, 3), "h": rng.integers(0, rng.choice([4, 8, 20]), n)}
    x, z = rng.normal(size=(2, n))
    a = rng.integers(0, 3, n)
    w = rng.lognormal(0, 0.7, n) if rng.random() < 0.25 else np.ones(n)
    terms = rng.choice(RANDOM_TERMS)
    y = 1 + x - z / 2 + rng.normal(size=n) / np.sqrt(w)
    for name, codes in groups.items():
        if name in terms:
            correlation = rng.choice([0, 0.5, 0.99, 1])
            common, *own = rng.normal(size=(4, codes.max() + 1))
            effects = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * np.array(own)
            effects *= rng.choice([0, 0.01, 0.3, 1, 1, 10], (3, 1)) * rng.choice([-1, 1], (3, 1))
            y += effects[0, codes] + effects[1, codes] * x * ("x" in terms) + effects[2, codes] * z * ("z" in terms)
    x = (x + rng.choice([0, 0, 3, 50])) * rng.choice([1, 1, 1e-3, 1e3])
    data = pd.DataFrame({"y": y * rng.choice([1, 1e-3, 1e4]), "x": x, "z": z, "a": np.array(list("pqr"))[a], "w": w})
    return f"y ~ x + z + {terms}", rng.choice(["REML", "ML"]), data.assign(**groups)


def our_answer(seed):
    formula, method, data = design(seed)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", li.LinealWarning)
            fit = li.lmer(formula, data, method=method, weights="w")
    except li.LinealError as error:
        return {"refusal": str(error)}
    return {"lineal": fit.log_lik, "converged": fit.estimates.converged, "singular": fit.is_singular}


def lme4_answers(seeds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = []
        for seed in seeds:
            formula, method, data = design(seed)
            data.to_csv(folder / f"{seed}.csv", index=False)
            cases.append({"seed": seed, "formula": formula, "method": method, "n": len(data)})
        pd.DataFrame(cases).to_csv(folder / "cases.csv", index=False)
        (folder / "fit.R").write_text(R_SCRIPT)
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), folder / "fit.R", folder], check=True)
        return pd.read_csv(folder / "answers.csv")


def report(answers):
    """Print the comparison, and return the number of losses."""
    ours = pd.DataFrame(map(our_answer, answers["seed"]), columns=["lineal", "converged", "singular", "refusal"])
    table = answers.join(ours)
    table["gain"] = table["lineal"] - table["lme4"]
    fitted = table[table["refusal"].isna()]
    losses = fitted[fitted["gain"] < -MARGIN]
    print(
        f"{len(table)} designs: {len(table) - len(fitted)} refused, {fitted['singular'].sum()} singular, "
        f"{len(fitted) - fitted['converged'].sum()} not converged. Against lme4's best: {len(losses)} worse, "
        f"{(fitted['gain'] > MARGIN).sum()} better; the least gain is {fitted['gain'].min():.2g}."
    )
    for row in table.dropna(subset="refusal").itertuples():
        print(f"Seed {row.seed}, {row.n} rows: {row.refusal}")
    doubtful = fitted[(fitted["gain"] < -MARGIN) | ~fitted["converged"].astype(bool)]
    if len(doubtful):
        print(doubtful.drop(columns="refusal").to_string(index=False))
    return len(losses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    sys.exit(bool(report(lme4_answers(range(arguments.first_seed, arguments.first_seed + arguments.count)))))
