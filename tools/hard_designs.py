"""The comparison of lineal's likelihoods with those of several R packages, on seeded designs."""

import argparse
import os
import subprocess
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd

import lineal as li

MARGIN = 1e-6


def answers_of_r(design, script, seeds, folder):
    """The script reads cases.csv and each seed's data, and writes answers.csv with a column for each package."""
    if not (folder / "answers.csv").exists():
        cases = []
        for seed in seeds:
            data, arguments = design(seed)
            data.to_csv(folder / f"{seed}.csv", index=False)
            cases.append({"seed": seed, **arguments})
        pd.DataFrame(cases).to_csv(folder / "cases.csv", index=False)
        (folder / "fit.R").write_text(script)
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), folder / "fit.R", folder], check=True)
    return pd.read_csv(folder / "answers.csv", index_col="seed")


def verdict(model, data, arguments, theirs):
    """Return how lineal's fit compares with the best of R's, and the details."""
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = model(data=data, **arguments)
    except li.LinealError as error:
        return "refused", str(error)
    gain = fit.log_lik - theirs.max()
    details = ", ".join(f"{name} {value:.7f}" for name, value in {"lineal": fit.log_lik, **theirs}.items())
    if not fit.converged:
        return "warned, and lower" if gain < -MARGIN else "warned", f"{details}: {fit.estimates.failure[:60]}"
    if gain < -MARGIN:
        return "worse", details
    return ("the same" if gain <= MARGIN else "better"), details


def compare(description, design, model, script, packages):
    """Run the command. `design` gives a seed's data, and the other arguments of the function `model`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first design's seed")
    parser.add_argument("--keep", type=Path, help="a folder in which R's answers are kept for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        answers = answers_of_r(design, script, range(options.first, options.first + options.count), folder)
    counts = Counter()
    for seed, theirs in answers[list(packages)].iterrows():
        data, arguments = design(seed)
        outcome, details = verdict(model, data, arguments, theirs)
        counts[outcome] += 1
        if outcome not in ("the same", "better"):
            print(f"{seed} {outcome}: {', '.join(arguments.values())}: {details}")
    print(dict(counts))
    raise SystemExit(bool(counts["worse"]))
