"""Descriptions and classical tests."""

import numpy as np
import pandas as pd
import pingouin
from harness import Job, R, normal_table
from scipy import stats

import lineal as li

SHARED = ["mean", "sd", "median", "trimmed", "mad", "min", "max", "skew", "kurtosis", "se"]


def table():
    return normal_table(1_000_000, 19)


def with_holes():
    data = normal_table(200_000, 29, seed=5)
    return data.mask(np.random.default_rng(5).random(data.shape) < 0.03)


def two_groups():
    return normal_table(1_000_000, 1).assign(g=lambda d: pd.Categorical(np.where(d.x1 > 1, "a", "b")))


def sample():
    data = normal_table(1_000_000, 8, seed=3)
    groups = {name: pd.cut(data[name], [-np.inf, -0.5, 0.5, np.inf], labels=["a", "b", "c"]) for name in ("x1", "x2")}
    return data.assign(**groups)


def table_one_in_pandas(data):
    """Return the counts of x2 and the numbers' summaries, in each group and in all."""
    numbers = data.select_dtypes("number")
    grouped = numbers.groupby(data.x1, observed=True).agg(["count", "mean", "std"])
    numbers.agg(["count", "mean", "std"])
    pd.crosstab(data.x1, data.x2, margins=True)
    return grouped["y"]["std"].to_numpy()


def describe_in_pandas(data):
    n, median, sd = len(data), data.median(), data.std()
    skew = data.skew() * (n - 1) * (n - 2) / n**2
    kurtosis = ((data.kurt() * (n - 2) * (n - 3) / (n - 1) - 6) / (n + 1) + 3) * (1 - 1 / n) ** 2 - 3
    trimmed, mad = stats.trim_mean(data, 0.1), 1.4826 * (data - median).abs().median()
    return np.transpose([data.mean(), sd, median, trimmed, mad, data.min(), data.max(), skew, kurtosis, sd / n**0.5])


def correlations(name, data, method):
    peers = {"pandas": lambda d: d.corr(method)}
    if method == "pearson":
        peers["R psych"] = R("psych::corr.test(d, ci = FALSE)$r")
    if method == "pearson" and data is not with_holes:
        peers["NumPy, without tests"] = lambda d: np.corrcoef(d, rowvar=False)
    return Job(name, 2, data, lambda d: li.correlate(d, method=method).matrix, peers)


JOBS = [
    Job(
        "describe, 1e6 × 20",
        2,
        table,
        lambda d: li.describe(d).tidy()[SHARED],
        {
            "pandas": describe_in_pandas,
            "R psych": R(f"t(as.data.frame(psych::describe(d, fast = FALSE))[c({str(SHARED)[1:-1]})])"),
        },
    ),
    correlations("correlate, 1e6 × 20", table, "pearson"),
    correlations("correlate, 2e5 × 30 with missing values", with_holes, "pearson"),
    correlations("correlate, Spearman, 1e6 × 20", table, "spearman"),
    Job(
        "table_one, 1e6 × 9",
        2,
        sample,
        lambda d: li.table_one(d, by="x1").tidy().query("variable == 'y'")["sd"][:3],
        {"pandas": table_one_in_pandas},
    ),
    Job(
        "crosstab with its test, 1e6 rows",
        2,
        sample,
        lambda d: li.crosstab("~ x1 + x2", d).glance()["statistic"],
        {
            "pandas and SciPy": lambda d: stats.chi2_contingency(pd.crosstab(d.x1, d.x2)).statistic,
            "R": R("chisq.test(table(d$x1, d$x2))$statistic"),
        },
    ),
    Job("partial_cor, 1e6 × 20", 2, table, lambda d: li.partial_cor(d).matrix, {"pingouin": pingouin.pcorr}),
    Job(
        "t_test, 1e6 rows",
        2,
        two_groups,
        lambda d: li.t_test("y ~ g", d).tidy()["statistic"],
        {"SciPy": lambda d: stats.ttest_ind(d.y[d.g == "a"], d.y[d.g == "b"], equal_var=False).statistic},
    ),
]
