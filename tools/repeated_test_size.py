"""Measure how often the tests of mixed and repeated-measures models reject a true null at the 5% level."""

import argparse
import warnings
import zlib
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import lineal as li

ALPHA = 0.05
N_TIMES = 4
LAGS = np.abs(np.subtract.outer(np.arange(N_TIMES), np.arange(N_TIMES)))
SPHERICAL = np.where(LAGS == 0, 1, 0.5)
AUTOREGRESSIVE = 0.6**LAGS
FANNING = 0.8**LAGS * np.outer([1, 1.3, 2, 3], [1, 1.3, 2, 3])
# A test's name, and its p-value.
Tests = Iterator[tuple[str, float]]
Study = Callable[[np.random.Generator, int], Tests]


def _trial(rng: np.random.Generator, n: int, covariance: np.ndarray, missing: float = 0) -> pd.DataFrame:
    """There are two equal arms, and neither arm nor time has an effect. Only the later visits can be missed."""
    subject, time = np.divmod(np.arange(n * N_TIMES), N_TIMES)
    y = rng.multivariate_normal(np.zeros(N_TIMES), covariance, n, method="cholesky").ravel()
    table = pd.DataFrame({"id": subject, "arm": np.where(subject % 2, "b", "a"), "time": time, "y": y})
    table["visit"] = np.array(list("pqrs"))[time]
    return table[(time == 0) | (rng.random(len(y)) >= missing)]


def _p(table: pd.DataFrame, term: str) -> float:
    return float(table.loc[table["term"] == term, "p_value"].iloc[0])


def lmer(rng: np.random.Generator, n: int) -> Tests:
    """Subjects differ in level and in slope."""
    times = np.arange(N_TIMES)
    data = _trial(rng, n, 1 + 0.25 * np.outer(times, times) + np.eye(N_TIMES), missing=0.15)
    for df in ("satterthwaite", "kenward-roger"):
        yield df, _p(li.lmer("y ~ arm * time + (time | id)", data, df=df).tidy(), "armb:time")


def glmer(rng: np.random.Generator, n: int) -> Tests:
    """Each subject has 10 binary trials, and the subjects' log odds have an SD of 1."""
    data = pd.DataFrame({"id": np.arange(n), "arm": np.arange(n) % 2})
    data["hits"] = rng.binomial(10, 1 / (1 + np.exp(-rng.normal(size=n))))
    small, large = (
        li.glmer(f"cbind(hits, 10 - hits) ~ {terms} + (1 | id)", data, family="binomial") for terms in ("1", "arm")
    )
    yield "Wald", _p(large.tidy(), "arm")
    yield "likelihood ratio", li.anova(small, large).tidy()["p_value"].iloc[-1]


def _gls(data: pd.DataFrame, **covariance: object) -> Tests:
    for df in ("satterthwaite", "kenward-roger"):
        yield df, _p(li.anova(li.gls("y ~ arm * visit", data, df=df, **covariance)).tidy(), "arm:visit")


def gls_ar1(rng: np.random.Generator, n: int) -> Tests:
    data = _trial(rng, n, AUTOREGRESSIVE, missing=0.15)
    yield from _gls(data, correlation=li.cor_ar1("~ time | id"))


def gls_unstructured(rng: np.random.Generator, n: int) -> Tests:
    data = _trial(rng, n, FANNING, missing=0.15)
    yield from _gls(data, correlation=li.cor_unstructured("~ visit | id"), variance=li.var_ident("visit"))


def repeated_anova(rng: np.random.Generator, n: int) -> Tests:
    for shape, covariance in {"spherical": SPHERICAL, "not spherical": FANNING}.items():
        data = _trial(rng, n, covariance)
        for correction in ("gg", "hf", "none"):
            fit = li.repeated_anova("y ~ arm * visit", data, subject="id", correction=correction)
            yield f"{shape}, {correction}", _p(fit.tidy(), "arm:visit")


STUDIES = {study.__name__: study for study in (lmer, glmer, gls_ar1, gls_unstructured, repeated_anova)}


def sizes(study: Study, n: int, count: int, seed: int) -> pd.DataFrame:
    """A data set that is refused, or that gives no p-value, is left out of `tested`."""
    rng = np.random.default_rng([zlib.crc32(study.__name__.encode()), seed, n])
    draws = []
    for _ in range(count):
        try:
            draws.append(dict(study(rng, n)))
        except li.LinealError:
            continue
    p_values = pd.DataFrame(draws)
    tested = p_values.count()
    table = pd.DataFrame({"subjects": n, "tested": tested, "size": (p_values < ALPHA).sum() / tested})
    return table.set_axis([f"{study.__name__}: {test}" for test in table.index])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="simulated data sets for each model and size")
    parser.add_argument("--subjects", type=int, nargs="+", default=[12, 24], help="subjects in both arms together")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    options = parser.parse_args()
    if options.count < 1 or min(options.subjects) < 6:
        parser.error("--count must be positive, and --subjects at least 6")
    warnings.simplefilter("ignore", li.LinealWarning)
    tables = [sizes(STUDIES[name], n, options.count, options.seed) for name in options.only for n in options.subjects]
    print(pd.concat(tables).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
