"""Time lineal and its peers on the same data in the same run, and check that they give the same answer."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SECONDS = 1.0  # spent on each contender, after one call to warm up


@dataclass
class R:
    """R code on the data frame `d` (or the file `path`), whose value is the answer. `setup` is not timed."""

    code: str
    setup: str = ""


@dataclass
class Job:
    """`ours` and the Python peers take what `setup` makes of the data. `target` is the ratio wanted."""

    name: str
    target: float | None
    data: Callable
    ours: Callable
    peers: dict
    rtol: float | list = 1e-6
    memory: bool = False
    setup: Callable = lambda data: data
    remark: Callable | None = None


def normal_table(n, p, seed=1):
    """Correlated predictors x1..xp with non-zero means, and a response y."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=n)
    columns = {f"x{j}": rng.normal(j, 1, n) + common / 2 for j in range(1, p + 1)}
    signal = sum((x - j) * (-1) ** j / j for j, x in enumerate(columns.values(), 1))
    return pd.DataFrame({**columns, "y": signal + rng.normal(size=n)})


def sum_of(p):
    return " + ".join(f"x{j}" for j in range(1, p + 1))


def new_process(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def time_python(call, argument, seconds=SECONDS):
    answer, times = call(argument), []
    while len(times) < 3 * (sum(times) < 3 * seconds) or sum(times) < seconds:
        start = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def time_r(codes, setup, data, seconds=SECONDS):
    """The time and the answer of each piece of code. A call of several seconds needs no warming up."""
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"path <- {json.dumps(str(data))}"] if isinstance(data, Path) else _r_frame(data, Path(folder))
        lines.append(f"""{setup}
            timed <- function(run) {{
              first <- system.time(answer <- run())[[3]]; times <- first[first > {10 * seconds + 2}]
              while (length(times) < 3 * (sum(times) < {3 * seconds}) || sum(times) < {seconds}) {{
                start <- Sys.time(); run(); times <- c(times, as.numeric(Sys.time()) - as.numeric(start))
              }}
              list(median(times), as.numeric(answer))
            }}
            found <- list({", ".join(f"timed(function() {{ {code} }})" for code in codes)})
            cat("\\n", jsonlite::toJSON(found, digits = NA))""")
        script = Path(folder) / "job.R"
        script.write_text("\n".join(lines))
        done = subprocess.run(
            [os.environ.get("RSCRIPT", "Rscript"), script], capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return [(taken, answer) for (taken,), answer in json.loads(done.stdout.splitlines()[-1])]


def _r_frame(data, folder):
    """Columns cross over as raw doubles, so that both sides see the same bits."""
    lines = ["d <- list()"]
    for j, (name, column) in enumerate(data.items()):
        text = column.dtype.kind not in "fiub"
        codes, levels = pd.factorize(column, sort=True) if text else (column, None)
        np.asarray(codes, float).tofile(folder / str(j))
        values = f"readBin({json.dumps(str(folder / str(j)))}, 'double', {len(data)})"
        if text:
            values = f"c({json.dumps(list(map(str, levels)))[1:-1]})[match({values}, seq_len({len(levels)}) - 1)]"
        lines.append(f"d[[{json.dumps(name)}]] <- {f'factor({values})' if column.dtype == 'category' else values}")
    return [*lines, "d <- data.frame(d, check.names = FALSE)"]


def _require_agreement(ours, theirs, rtol, peer):
    """A list of tolerances has one for each column of the answer."""
    if isinstance(rtol, list):
        for column, tolerance in enumerate(rtol):
            _require_agreement(ours[:, column], theirs[:, column], tolerance, peer)
        return
    near_zero = rtol * np.median(np.abs(theirs))
    np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), rtol, near_zero, err_msg=peer)


def run(job):
    """One line of a Markdown table."""
    data = job.data()
    argument = job.setup(data)
    ours, answer = time_python(job.ours, argument)
    times = {}
    for name, peer in job.peers.items():
        times[name], theirs = (
            time_r([peer.code], peer.setup, data)[0] if isinstance(peer, R) else time_python(peer, argument)
        )
        if theirs is not None:
            _require_agreement(answer, theirs, job.rtol, name)
    fastest = min(times, key=times.get)
    ratio, remarks = times[fastest] / ours, ""
    if job.memory:
        tracemalloc.start()
        job.ours(argument)
        remarks = f"; extra memory {tracemalloc.get_traced_memory()[1] / data.memory_usage().sum():.0%} of the data's"
        tracemalloc.stop()
    remarks += f"; {job.remark(argument)}" if job.remark else ""
    verdict = f"{job.target:g}×{'' if ratio >= job.target else ' (short)'}" if job.target else ""
    return (
        f"| {job.name} | {time_words(ours)}{remarks} | {fastest}, {time_words(times[fastest])} | {ratio:.1f}× |"
        f" {verdict} |"
    )


def time_words(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
