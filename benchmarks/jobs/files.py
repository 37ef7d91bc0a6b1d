"""From a file to a fitted model."""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from harness import Job, R, new_process, normal_table, sum_of

import lineal as li
from jobs.lm import FIXEST

FOLDER = tempfile.TemporaryDirectory()


def csv_file(n=1_000_000):
    """About 200 MB."""
    path = Path(FOLDER.name) / f"{n}.csv"
    if not path.exists():
        pyarrow.csv.write_csv(pa.Table.from_pandas(normal_table(n, 20).round(6)), path)
    return path


def csv_job(p):
    formula, select = f"y ~ {sum_of(p)}", f"all.vars(y ~ {sum_of(p)})"
    code = f"coeftable(feols({formula}, data.table::fread(path, select = {select}, nThread = 2), vcov = 'iid'))[, 3]"
    peers = {"R fread and fixest": R(code, FIXEST)}
    return Job(
        f"200 MB CSV to a fit on {p} of 20 columns",
        2 if p == 20 else 1.5,
        csv_file,
        lambda f: li.lm(formula, f).tidy()["statistic"],
        peers,
    )


def fit_in_r(path):
    code = f"{FIXEST}; feols(y ~ {sum_of(20)}, data.table::fread('{path}', nThread = 2))"
    subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-e", code], check=True, capture_output=True)


JOBS = [
    csv_job(20),
    csv_job(5),
    Job(
        "New process: `lineal fit` on the 200 MB CSV",
        1.5,
        csv_file,
        lambda path: new_process("-m", "lineal", "fit", path, f"y ~ {sum_of(20)}"),
        {"R fread and fixest": fit_in_r},
    ),
    Job(
        "read, CSV of 1e3 × 21",
        1,
        lambda: csv_file(1000),
        lambda f: li.read(f).sum(),
        {"pandas": lambda f: pd.read_csv(f).sum()},
    ),
]
