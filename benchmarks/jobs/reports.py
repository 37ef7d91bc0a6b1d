"""Whole reports. The yardstick is a new process that only imports statsmodels and saves one figure."""

from pathlib import Path

import pandas as pd
from harness import Job, new_process, normal_table

from jobs.files import FOLDER

PAGE = Path(FOLDER.name) / "report.html"
ONE_FIGURE = f"""import statsmodels.formula.api, matplotlib.pyplot as plt
plt.plot([1, 2]); plt.savefig({str(PAGE.with_suffix(".png"))!r})"""
YARDSTICK = {"statsmodels import and one figure": lambda _: new_process("-c", ONE_FIGURE)}


def million_rows():
    normal_table(1_000_000, 3).to_parquet(path := PAGE.with_suffix(".parquet"))
    return path


def page_size(_):
    return f"page of {PAGE.stat().st_size / 1e6:.1f} MB"


JOBS = [
    Job(
        "New process: `lineal report`, 231 rows",
        0.5,
        pd.DataFrame,
        lambda _: new_process("-m", "lineal", "report", "epi_bfi", "bdi ~ epiNeur * stateanx", "-o", PAGE),
        YARDSTICK,
        remark=page_size,
    ),
    Job(
        "New process: `lineal report`, 1e6 rows",
        None,
        million_rows,
        lambda path: new_process("-m", "lineal", "report", path, "y ~ x1 * x2 + x3", "-o", PAGE),
        YARDSTICK,
        remark=page_size,
    ),
]
