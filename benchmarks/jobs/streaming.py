"""Data larger than memory. All read the same Parquet files; the Python times include starting the process."""

import json
import subprocess
import sys
from pathlib import Path

from harness import Job, R, normal_table, sum_of

from jobs.files import FOLDER

FILE_ROWS = 1_000_000
FORMULA = f"y ~ {sum_of(10)}"
PEAK = "int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]) / 1000"

OURS = f"import lineal as li; coef = li.lm('{FORMULA}', path).coef"
DASK = """import dask.array as da, dask.dataframe as dd
a = dd.read_parquet(path).assign(one=1.0)
a = a[['one', *a.columns[:-1]]].to_dask_array(lengths=True)
coef = da.linalg.lstsq(a[:, :-1], a[:, -1])[0].compute()"""
BIGLM = f"""fit <- NULL
for (file in Sys.glob(path)) {{
  part <- nanoparquet::read_parquet(file)
  fit <- if (is.null(fit)) biglm::biglm({FORMULA}, part) else update(fit, part)
}}
coef(fit)"""


def files(rows):
    folder = Path(FOLDER.name) / f"{rows} rows"
    folder.mkdir()
    for i in range(rows // FILE_ROWS):
        normal_table(FILE_ROWS, 10, seed=i).to_parquet(folder / f"{i:02}.parquet", use_dictionary=False)
    return folder / "*.parquet"


def in_process(code, path):
    """The coefficients, and the peak resident memory in MB."""
    script = f"import json, re; path = {str(path)!r}\n{code}\nprint(json.dumps([list(coef), {PEAK}]))"
    return json.loads(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)


JOBS = [
    Job(
        f"lm from Parquet files, {name} × 10, new process",
        2,
        lambda rows=int(float(name)): files(rows),
        lambda path: in_process(OURS, path)[0],
        {"Dask lstsq": lambda path: in_process(DASK, path)[0], "R biglm": R(BIGLM)},
        remark=lambda path: f"peak memory {in_process(OURS, path)[1]:.0f} MB",
    )
    for name in ("5e6", "5e7")
]
