"""Fit random structural models, many of them awkward, and fail if lavaan finds a better fit than lineal does."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import lineal as li
from lineal.models.sem.search import Search
from lineal.numerics.sem.minimise import minimise

# lavaan's fit counts if it converged with standard errors, which it withholds from a model that is not identified.
# It can spend minutes on a search that fails, so it has a limit of time.
LAVAAN = """
folder <- commandArgs(TRUE)[1]
fitted <- function(case) {
  d <- read.csv(file.path(folder, paste0(case$seed, ".csv")))
  said <- ""
  m <- withCallingHandlers(do.call(lavaan::sem, c(list(case$model, d, baseline = FALSE), case$options)),
    warning = function(w) { said <<- paste(said, conditionMessage(w)); invokeRestart("muffleWarning") })
  if (lavaan::lavInspect(m, "converged") && !grepl("standard +errors", said))
    list(chisq = m@test[[1]]$stat, table = lavaan::parTable(m)[c("group", "lhs", "op", "rhs", "est")])
}
invisible(lavaan::cfa("f =~ x1 + x2 + x3", lavaan::HolzingerSwineford1939))
for (case in jsonlite::read_json(file.path(folder, "cases.json"), simplifyVector = TRUE, simplifyDataFrame = FALSE)) {
  job <- parallel::mcparallel(fitted(case))
  found <- parallel::mccollect(job, wait = FALSE, timeout = as.numeric(commandArgs(TRUE)[2]))
  if (is.null(found)) { tools::pskill(job$pid, tools::SIGKILL); parallel::mccollect(job) }
  cat("case", if (is.list(found[[1]])) jsonlite::toJSON(found[[1]], auto_unbox = TRUE, digits = NA) else "null", "\\n")
}
"""
R_NAMES = {"equal": "group.equal", "std_lv": "std.lv"}
LEAST_GROWTH = 1.5


def design(seed):
    """Return a model, its options and its data. Items may be weak, reversed, in any units, or have wrong means."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([80, 150, 400, 1500]))
    n_factors = int(rng.integers(1, 5))
    group = rng.integers(2, size=n)
    x = rng.normal(size=n)
    factors = 0.8 * rng.normal(size=(n, n_factors)) + (0.5 * rng.normal(size=n) + 0.3 * x + 0.3 * group)[:, None]
    columns, lines = {}, []
    for j in range(n_factors):
        names = [f"y{j}{i}" for i in range(rng.integers(4 if n_factors == 1 else 2, 6))]
        lines.append(f"f{j} =~ " + " + ".join(names))
        for name in names:
            loading = rng.choice([0.15, 0.5, 0.8, 1.2, -0.7], p=[0.08, 0.27, 0.3, 0.2, 0.15])
            stray = rng.normal(0, 0.15) * factors[:, rng.integers(n_factors)]
            columns[name] = (
                loading * factors[:, j] + stray + rng.uniform(0.4, 1) * rng.normal(size=n) + rng.uniform(0, 4)
            )
    items = list(columns)
    data = pd.DataFrame(columns)

    options = {"std_lv": bool(rng.random() < 0.25)}
    kind = rng.choice(["complete", "gaps", "ordinal"], p=[0.65, 0.2, 0.15])
    if kind == "ordinal":
        data = data.apply(lambda column: pd.qcut(column, rng.integers(2, 5), labels=False))
        options["ordered"] = items
    elif rng.random() < 0.5:
        data *= 10 ** rng.uniform(-2, 3, len(items))
    if kind == "gaps":
        data = data.mask(rng.random(data.shape) < 0.12)
        options["missing"] = "fiml"
    if rng.random() < 0.3:
        families = ["loadings", "intercepts", "thresholds" if kind == "ordinal" else "residuals"]
        options |= {"group": "g", "equal": families if kind == "ordinal" else families[: rng.integers(1, 4)]}
    extras = ["f0 ~ x", f"{items[0]} ~~ {items[-1]}", f"f0 =~ l*{items[1]} + l*{items[2]}"]
    if kind != "ordinal":
        extras.append(" + ".join(items[: rng.integers(2, 5)]) + " ~ 0.5*1")
    if n_factors > 1:
        extras.append("f1 ~ f0" if n_factors == 2 else "top =~ f0 + f1 + f2")
    lines += [line for line in extras if rng.random() < 0.25]
    return "; ".join(lines), options, data.assign(x=x, g=group)


def ours(model, options, data):
    with warnings.catch_warnings(action="ignore", category=li.LinealWarning):
        try:
            return li.sem(model, data, **options).glance()["chisq"].item()
        except li.LinealError as error:
            return str(error)


def lavaans(designs, seconds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = []
        for seed, (model, options, data) in designs.items():
            data.to_csv(folder / f"{seed}.csv", index=False)
            cases.append({"seed": seed, "model": model, "options": {R_NAMES.get(k, k): v for k, v in options.items()}})
        (folder / "cases.json").write_text(json.dumps(cases))
        (folder / "fit.R").write_text(LAVAAN)
        command = [os.environ.get("RSCRIPT", "Rscript"), folder / "fit.R", folder, str(seconds)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [json.loads(line.removeprefix("case ")) for line in lines if line.startswith("case ")]


def their_theta(structure, table):
    """Return lavaan's estimates as lineal's free parameters."""
    estimates = {}
    for row in table:
        estimates[row["group"], row["lhs"], row["op"], row["rhs"]] = row["est"]
        if row["op"] == "~~":
            estimates[row["group"], row["rhs"], row["op"], row["lhs"]] = row["est"]
    theta = np.empty(structure.models[0].n_free)
    for group, (rows, model) in enumerate(zip(structure.tables, structure.models, strict=True), 1):
        for row, position in zip(rows, model.free, strict=True):
            if position >= 0:
                theta[position] = estimates[group, row.lhs, row.op, row.rhs]
    return theta


def stops_on_the_way(case, theirs):
    """Say whether lavaan's estimates lie on a slope that has no bottom.

    They do if a search from them improves the fit, enlarges a parameter, and ends in a refusal that names it.
    """
    with mock.patch.object(Search, "run", autospec=True, side_effect=Search.run) as run:
        ours(*case)
    if not run.called:
        return False
    search = run.call_args.args[0]
    structure = search.structure
    start = their_theta(structure, theirs["table"])
    found = minimise(search.discrepancy, start[None])
    improves = found.values[0] < search.discrepancy.at(start[None]).value[0]
    grows = np.abs(structure.values(found.theta[0])) > LEAST_GROWTH * np.abs(structure.values(start))
    try:
        search.run(iter(found.theta))
    except li.LinealError as refusal:
        is_named = np.array([f"'{row.text}'" in str(refusal) for row in structure.rows])
        return bool(improves and (grows & is_named).any())
    return False


def verdict(case, our_chisq, theirs):
    if theirs is None:
        return "neither fits" if isinstance(our_chisq, str) else "only lineal fits"
    if isinstance(our_chisq, str):
        return (
            "no finite optimum: lavaan stops on the way"
            if stops_on_the_way(case, theirs)
            else "FAILED: only lavaan fits"
        )
    their_chisq = theirs["chisq"]
    if abs(our_chisq - their_chisq) < 1e-4 * (1 + their_chisq):
        return "same"
    return "lineal fits better" if our_chisq < their_chisq else "FAILED: lavaan fits better"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=10, help="the time that lavaan has for a model")
    arguments = parser.parse_args()
    designs = {seed: design(seed) for seed in range(arguments.first, arguments.first + arguments.count)}
    verdicts = Counter()
    for (seed, each), theirs in zip(designs.items(), lavaans(designs, arguments.seconds), strict=True):
        found = ours(*each)
        outcome = verdict(each, found, theirs)
        verdicts[outcome] += 1
        if outcome.startswith("FAILED"):
            print(f"{seed}: lineal {found}; lavaan {theirs['chisq']}")
    print(*(f"{count:5} {name}" for name, count in verdicts.most_common()), sep="\n")
    return any(name.startswith("FAILED") for name in verdicts)


if __name__ == "__main__":
    sys.exit(main())
