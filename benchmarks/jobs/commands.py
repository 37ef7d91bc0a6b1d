"""The other commands, each beside a new R process that reads the same file and does the same."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Job, new_process

from jobs.files import FOLDER, csv_file

COMMANDS = {
    "describe": ([], "psych::describe(d)"),
    "compare": (["y ~ x1", "y ~ x1 + x2"], "anova(lm(y ~ x1, d), lm(y ~ x1 + x2, d))"),
    "mediate": (
        ["--x", "x1", "--m", "x2", "--y", "y", "--bootstrap", "0"],
        "lavaan::parameterEstimates(lavaan::sem('x2 ~ a*x1; y ~ b*x2 + x1; ab := a*b', d))",
    ),
}

# These are for a trial's file. Each has its name, its command, the arguments after the file, and R's code.
ON_A_TRIAL = [
    ("table-one", "table-one", ["y", "--by", "arm"], "aggregate(y ~ arm, d, function(v) c(mean(v), sd(v)))"),
    ("fit, lmer", "fit", ["y ~ arm * t + (1 | id)"], "summary(lmerTest::lmer(y ~ arm * t + (1 | id), d))"),
    (
        "fit, glmer",
        "fit",
        ["event ~ t + (1 | id)", "--family", "binomial"],
        "summary(lme4::glmer(event ~ t + (1 | id), d, binomial))",
    ),
    (
        "fit, AR(1)",
        "fit",
        ["y ~ arm * t", "--correlation", "ar1(t | id)"],
        "summary(nlme::gls(y ~ arm * t, d, nlme::corAR1(form = ~ t | id)))",
    ),
    ("repeated", "repeated", ["y ~ arm + Error(id/t)"], "afex::aov_car(y ~ arm + Error(id/t), d)"),
]


def trial_file(n):
    """Two arms, with five visits for each subject."""
    rng = np.random.default_rng(n)
    subject, t = np.divmod(np.arange(n), 5)
    y = rng.normal(size=n)[subject] + t / 10 + rng.normal(size=n)
    columns = {"id": subject, "arm": np.where(subject % 2, "a", "b"), "t": t, "y": y.round(4), "event": 1 * (y > 0)}
    pd.DataFrame(columns).to_csv(path := Path(FOLDER.name) / f"trial-{n}.csv", index=False)
    return path


def in_r(code, path):
    script = f"d <- data.table::fread('{path}', data.table = FALSE, nThread = 2); {code}"
    subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-e", script], check=True, capture_output=True)


JOBS = [
    Job(
        f"New process: `lineal {command}`, {size} rows",
        None,
        lambda size=size: csv_file(int(float(size))),
        lambda path, command=command, arguments=arguments: new_process("-m", "lineal", command, path, *arguments),
        {"Rscript": lambda path, code=code: in_r(code, path)},
    )
    for command, (arguments, code) in COMMANDS.items()
    for size in ("100", "1e6")
]
JOBS += [
    Job(
        f"New process: `lineal {command}`{name.removeprefix(command)}, a trial of {size} rows",
        None,
        lambda size=size: trial_file(int(float(size))),
        lambda path, command=command, arguments=arguments: new_process("-m", "lineal", command, path, *arguments),
        {"Rscript": lambda path, code=code: in_r(code, path)},
    )
    for name, command, arguments, code in ON_A_TRIAL
    for size in ("100", "5e4")
]
