"""The other commands, each beside a new R process that reads the same file and does the same."""

import os
import subprocess

from harness import Job, new_process

from jobs.files import csv_file

COMMANDS = {
    "describe": ([], "psych::describe(d)"),
    "compare": (["y ~ x1", "y ~ x1 + x2"], "anova(lm(y ~ x1, d), lm(y ~ x1 + x2, d))"),
    "mediate": (
        ["--x", "x1", "--m", "x2", "--y", "y", "--bootstrap", "0"],
        "lavaan::parameterEstimates(lavaan::sem('x2 ~ a*x1; y ~ b*x2 + x1; ab := a*b', d))",
    ),
}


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
