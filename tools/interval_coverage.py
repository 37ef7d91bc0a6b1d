"""Measure by simulation how often lineal's 95% intervals hold the true value."""

import argparse
import math
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr

import lineal as li

LEVEL = 0.95
REPLICATES = 1000
CUTS = np.array([0, 0.7, 1.2, 1.8])  # Half of the ratings are at the floor.
# An interval's name, the true value, and the lower and upper limits.
Intervals = Iterator[tuple[str, float, float, float]]
Study = Callable[[np.random.Generator, int], Intervals]


def _limits(table: pd.DataFrame, row: int, prefix: str = "conf") -> tuple[float, float]:
    return table[f"{prefix}_low"].iloc[row], table[f"{prefix}_high"].iloc[row]


def bootstrap(rng: np.random.Generator, n: int) -> Intervals:
    """A slope under skewed errors, and R²."""
    x, seed = rng.normal(size=n), int(rng.integers(2**31))
    fit = li.lm("y ~ x", {"x": x, "y": 0.7 * x + rng.exponential(size=n)})
    for interval in ("percentile", "bca"):
        slope = li.bootstrap(fit, n=REPLICATES, interval=interval, seed=seed)
        yield f"slope, {interval}", 0.7, *_limits(slope.tidy(), 1)
        share = li.bootstrap(fit, n=REPLICATES, statistic="r_squared", interval=interval, seed=seed)
        yield f"R², {interval}", 0.49 / 1.49, *_limits(share.tidy(), 0)
    yield "slope, residuals", 0.7, *_limits(li.bootstrap(fit, n=REPLICATES, method="residuals", seed=seed).tidy(), 1)


def turning_points(rng: np.random.Generator, n: int) -> Intervals:
    x = rng.uniform(-2, 3, n)
    fit = li.lm("y ~ x + I(x^2)", {"x": x, "y": x - 0.5 * x**2 + rng.normal(size=n)})
    yield "vertex", 1, *_limits(li.turning_points(fit, "x").tidy(), 0)


def hypothesis(rng: np.random.Generator, n: int) -> Intervals:
    x, z, error = rng.normal(size=(3, n))
    fit = li.lm("y ~ x + z", {"x": x, "z": x / 2 + z, "y": 0.5 * x + (x / 2 + z) + error})
    yield "difference", 0, *_limits(li.hypothesis(fit, "2 * x - z").estimates, 0)


def mediate(rng: np.random.Generator, n: int) -> Intervals:
    x, first, second = rng.normal(size=(3, n))
    m, seed = 0.4 * x + first, int(rng.integers(2**31))
    data = {"x": x, "m": m, "y": 0.4 * m + 0.2 * x + second}
    for interval in ("sobel", "monte_carlo", "percentile"):
        draws = 0 if interval == "sobel" else REPLICATES
        result = li.mediate(data, x="x", m="m", y="y", interval=interval, bootstrap=draws, seed=seed)
        yield f"indirect, {interval}", 0.16, *_limits(result.tidy(), 1)


def effect_sizes(rng: np.random.Generator, n: int) -> Intervals:
    """Two balanced, orthogonal factors, whose effects have variances 0.25 and 0.49 beside the error's 1."""
    a, b = np.arange(n) % 2, np.arange(n) // 2 % 2
    fit = li.lm("y ~ factor(a) + factor(b)", {"a": a, "b": b, "y": a + 1.4 * b + rng.normal(size=n)})
    table, whole, partial = li.effect_sizes(fit).tidy(), 0.25 / 1.74, 0.25 / 1.25
    truths = {"eta_squared": whole, "omega_squared": whole, "semipartial_r_squared": whole}
    truths |= {"partial_eta_squared": partial, "partial_omega_squared": partial, "cohens_f_squared": 0.25}
    for name, truth in truths.items():
        yield name, truth, *_limits(table, 0, name)


def t_test(rng: np.random.Generator, n: int) -> Intervals:
    x, y = rng.normal(size=(2, n // 2))
    yield "d, pooled", 0.6, *_limits(li.t_test(x + 0.6, y, equal_var=True).tidy(), 0, "effect")
    yield "d, paired", 0.6 / math.sqrt(2), *_limits(li.t_test(x + 0.6, y, paired=True).tidy(), 0, "effect")
    few, many = rng.normal(1, 2, n // 4), rng.normal(size=n - n // 4)
    yield "d, Welch", 1 / math.sqrt(2.5), *_limits(li.t_test(few, many).tidy(), 0, "effect")


def clustered(rng: np.random.Generator, n: int) -> Intervals:
    """The rows fall in 10 clusters, or in 20, which hold half of the variance. The treatment has no effect."""
    for count, treated in ((10, 2), (10, 5), (20, 4)):
        cluster = np.arange(n) % count
        y = rng.normal(size=count)[cluster] + rng.normal(size=n)
        data = {"cluster": cluster, "x": 1.0 * (cluster < treated), "y": y, "count": rng.poisson(np.exp(1 + y / 3))}
        fits = {
            "lm, CR2": li.lm("y ~ x", data, cluster="cluster"),
            "lm, HC1": li.lm("y ~ x", data, cluster="cluster", vcov="HC1"),
            "Poisson, CR2": li.glm("count ~ x", data, family="poisson", cluster="cluster"),
        }
        for name, fit in fits.items():
            yield f"{name}, {treated} of {count} treated", 0, *_limits(fit.tidy(), 1)


def rlm(rng: np.random.Generator, n: int) -> Intervals:
    """A slope under errors with heavy tails."""
    x = rng.normal(size=n)
    yield "slope, Huber", 0.7, *_limits(li.rlm("y ~ x", {"x": x, "y": 0.7 * x + rng.standard_t(3, n)}).tidy(), 1)


def reliability(rng: np.random.Generator, n: int) -> Intervals:
    """Six items of one factor: normal, skewed ratings from 1 to 5, and those ratings with 15% of them missing."""
    loadings = np.linspace(0.5, 0.8, 6)
    items = rng.normal(size=(n, 1)) * loadings + rng.normal(size=(n, 6)) * np.sqrt(1 - loadings**2)
    ratings = 1.0 + np.digitize(items, CUTS)
    latent = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    shapes = {
        "normal": (items, latent),
        "skewed": (ratings, _covariances_of_ratings(tuple(loadings))),
        "skewed, with gaps": (
            np.where(rng.random((n, 6)) < 0.15, np.nan, ratings),
            _covariances_of_ratings(tuple(loadings)),
        ),
    }
    for shape, (answers, covariances) in shapes.items():
        truth = _true_reliability(tuple(covariances.ravel()))
        data = pd.DataFrame(answers).add_prefix("q")
        found = li.reliability(data).glance()
        for name in ("alpha", "omega"):
            yield f"{name}, {shape}", truth[name], *_limits(found, 0, name)
        yield f"Feldt, {shape}", truth["alpha"], *_limits(li.reliability(data, interval="feldt").glance(), 0, "alpha")


@cache
def _covariances_of_ratings(loadings: tuple[float, ...]) -> np.ndarray:
    """The ratings are independent given the factor, over which their products are integrated."""
    factor, weights = np.polynomial.hermite_e.hermegauss(60)
    slopes = np.array(loadings)[:, None, None]
    means = ndtr((slopes * factor - CUTS[:, None]) / np.sqrt(1 - slopes**2)).sum(axis=1)
    covariances = np.cov(means, aweights=weights, bias=True)
    np.fill_diagonal(covariances, ndtr(-np.maximum.outer(CUTS, CUTS)).sum() - ndtr(-CUTS).sum() ** 2)
    return covariances


@cache
def _true_reliability(covariances: tuple[float, ...]) -> pd.Series:
    """The coefficients of rows that have exactly these covariances."""
    root = np.linalg.cholesky(np.reshape(covariances, (6, 6))).T
    return li.reliability(pd.DataFrame(np.vstack([root, -root])).add_prefix("q")).glance().iloc[0]


def survey(rng: np.random.Generator, n: int) -> Intervals:
    """There are n clusters of 12, in strata of two. Those of large y and x are kept less often, and weigh more."""
    cluster = np.arange(n).repeat(24)
    x = rng.random(len(cluster)) < 0.5
    y = 0.6 * x + rng.normal(0, 0.4, n)[cluster] + rng.normal(0, math.sqrt(0.84), len(cluster))
    chance = np.where(y + x > 1, 0.25, 0.6)
    rows = pd.DataFrame({"x": x, "y": y, "w": 1 / chance, "cluster": cluster, "stratum": cluster // 2})
    sample = li.survey(rows[rng.random(len(y)) < chance], weights="w", strata="stratum", cluster="cluster")
    share = (1 + math.erf(0.3 / math.sqrt(2))) / 2  # Of those with x, this many have y above 0.3.
    yield "mean", 0.3, *_limits(li.describe(sample, "y").tidy(), 0)
    yield "percentage", 50, *_limits(li.describe(sample, "x").categories, 1)
    logistic = li.glm("I(y > 0.3) ~ x", sample, family="binomial")
    yield "log odds ratio", 2 * math.log(share / (1 - share)), *_limits(logistic.tidy(), 1)
    yield "d", -0.6, *_limits(li.t_test("y ~ x", sample).tidy(), 0, "effect")
    yield "V", 2 * share - 1, *_limits(li.chisq_test("~ x + I(y > 0.3)", sample).tidy(), 0, "effect")


STUDIES = {
    study.__name__: study
    for study in (
        bootstrap,
        turning_points,
        hypothesis,
        mediate,
        effect_sizes,
        t_test,
        clustered,
        rlm,
        reliability,
        survey,
    )
}


def coverage(study: Study, n: int, count: int, seed: int) -> Iterator[dict[str, object]]:
    """An interval with a missing limit counts as a miss."""
    rng, found = np.random.default_rng([zlib.crc32(study.__name__.encode()), seed, n]), defaultdict(list)
    for _ in range(count):
        for name, *figures in study(rng, n):
            found[name].append(figures)
    for name, figures in found.items():
        truth, low, high = np.transpose(figures)
        share = np.mean((low <= truth) & (truth <= high))
        yield {
            "function": study.__name__,
            "interval": name,
            "n": n,
            "coverage": share,
            "mc_error": math.sqrt(share * (1 - share) / count),
            "too_low": np.mean(high < truth),
            "too_high": np.mean(low > truth),
            "verdict": _verdict(share, count),
        }


def _verdict(share: float, count: int) -> str:
    reach = 3 * math.sqrt(LEVEL * (1 - LEVEL) / count)
    return "under" if share < LEVEL - reach else "over" if share > LEVEL + reach else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="simulated data sets for each function and size")
    parser.add_argument("--rows", type=int, nargs="+", default=[40, 200], help="sample sizes, in multiples of 4")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    options = parser.parse_args()
    if options.count < 1 or any(n < 8 or n % 4 for n in options.rows):
        parser.error("--count must be positive, and --rows multiples of 4 from 8")
    warnings.simplefilter("ignore", li.LinealWarning)
    rows = [
        row
        for name in options.only
        for n in options.rows
        for row in coverage(STUDIES[name], n, options.count, options.seed)
    ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format))
    return 0


if __name__ == "__main__":
    sys.exit(main())
