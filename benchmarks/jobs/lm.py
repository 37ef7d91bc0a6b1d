"""From formula to coefficient table."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from harness import Job, R, new_process, normal_table, sum_of

import lineal as li

FIXEST = "library(fixest); setFixest_nthreads(0); setFixest_notes(FALSE)"
TEN = f"y ~ {sum_of(10)}"
SMALL = "mpg ~ wt*hp + factor(cyl)"


def factorial(n=200_000):
    rng = np.random.default_rng(2)
    a, b = rng.integers(0, 50, n), rng.integers(0, 5, n)
    data = normal_table(n, 2).assign(a=[f"a{i:02}" for i in a], b=[f"b{i}" for i in b])
    return data.assign(y=data.y + np.sin(a * b)).astype({"a": "category", "b": "category"})


def with_holes():
    data = normal_table(300_000, 8, seed=3).assign(w=lambda d: 1 + d.x1**2, g=lambda d: d.index % 500)
    return data.assign(x3=data.x3.mask(data.index % 37 == 0))


def fit_and_type_two(data):
    fit = li.lm("y ~ a * b + x1 + x2", data)
    li.anova(fit, type=2).tidy()
    return np.sort(fit.tidy()["statistic"])


def regression(name, target, data, formula, *, memory=False):
    peers = {
        "R lm": R(f"coef(summary(lm({formula}, d)))[, 3]"),
        "R fixest": R(f"coeftable(feols({formula}, d, vcov = 'iid'))[, 3]", FIXEST),
    }
    if "factor" not in formula:
        peers["statsmodels"] = lambda d: smf.ols(formula.replace("^", "**"), d).fit().tvalues
    return Job(name, target, data, lambda d: li.lm(formula, d).tidy()["statistic"], peers, memory=memory)


def with_clusters(n, count):
    return normal_table(n, 10).assign(g=np.random.default_rng(4).integers(0, count, n))


def clustered(count):
    """CR2 may cost three times what HC1 does. Their errors differ, so they are not compared."""

    def hc1(data):
        li.lm(TEN, data, cluster="g", vcov="HC1").tidy()

    return Job(
        f"lm, 1e6 × 10, CR2 with {count:,} clusters",
        0.33,
        lambda: with_clusters(1_000_000, count),
        lambda d: li.lm(TEN, d, cluster="g").tidy(),
        {"lineal, HC1": hc1},
    )


STATSMODELS_IMPORT = {"statsmodels, import alone": lambda _: new_process("-c", "import statsmodels.formula.api")}
SCRIPT = f"import lineal as li; print(li.lm('{SMALL}', li.dataset('mtcars')))"

JOBS = [
    regression(
        "lm, 60 rows, with an interaction and a factor",
        1,
        lambda: normal_table(60, 2).assign(g=list("abc") * 20),
        "y ~ x1 * x2 + factor(g)",
    ),
    regression("lm, 32 rows", 1, lambda: li.dataset("mtcars"), SMALL),
    regression("lm, 1e4 × 10", 2, lambda: normal_table(10_000, 10), f"y ~ {sum_of(10)}"),
    regression("lm, 1e6 × 20", 6, lambda: normal_table(1_000_000, 20), f"y ~ {sum_of(20)}", memory=True),
    regression("lm, 2e4 × 400", 2, lambda: normal_table(20_000, 400), f"y ~ {sum_of(400)}"),
    regression("lm, 5e5 rows, raw cubic", 2, lambda: normal_table(500_000, 9), "y ~ x1 + x9 + I(x9^2) + I(x9^3)"),
    Job(
        "lm and Type II table, 2e5 rows, 50 × 5 factorial",
        20,
        factorial,
        fit_and_type_two,
        {"R fixest, fit alone": R("sort(coeftable(feols(y ~ a * b + x1 + x2, d, vcov = 'iid'))[, 3])", FIXEST)},
    ),
    Job(
        "lm, 3e5 × 8, weighted, clustered, with missing values",
        2,
        with_holes,
        lambda d: li.lm(f"y ~ {sum_of(8)}", d, weights="w", cluster="g", vcov="HC1").tidy()["statistic"],
        {"R fixest": R(f"coeftable(feols(y ~ {sum_of(8)}, d, weights = ~w, cluster = ~g))[, 3]", FIXEST)},
    ),
    clustered(50),
    clustered(100_000),
    Job(
        "lm, 2e4 × 10, CR2 with 200 clusters",
        2,
        lambda: with_clusters(20_000, 200),
        lambda d: li.lm(TEN, d, cluster="g").tidy()["df"],
        {"R estimatr": R(f"estimatr::lm_robust({TEN}, d, clusters = g)$df")},
    ),
    Job(
        "lm, 2e5 × 10, Newey-West",
        2,
        lambda: normal_table(200_000, 10),
        lambda d: li.lm(TEN, d, vcov="NW").tidy()["std_error"],
        {"R sandwich": R(f"sqrt(diag(sandwich::NeweyWest(lm({TEN}, d))))")},
    ),
    Job(
        "rlm, 2e5 × 10",
        2,
        lambda: normal_table(200_000, 10),
        lambda d: li.rlm(TEN, d).tidy()["statistic"],
        {"R MASS": R(f"coef(summary(MASS::rlm({TEN}, d)))[, 3]")},
        rtol=1e-3,  # MASS stops at a relative change of 1e-4.
    ),
    Job("New process: import, fit, print", 1.7, pd.DataFrame, lambda _: new_process("-c", SCRIPT), STATSMODELS_IMPORT),
    Job(
        "New process: `lineal fit`",
        1.7,
        pd.DataFrame,
        lambda _: new_process("-m", "lineal", "fit", "mtcars", SMALL),
        STATSMODELS_IMPORT,
    ),
]
