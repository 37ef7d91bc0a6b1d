"""Measure by simulation how often `check` finds a "problem" in data that were drawn from the model itself."""

import argparse
import warnings
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

import lineal as li

FAMILIES = (
    "normal",
    "binomial",
    "poisson",
    "negative_binomial",
    "gamma",
    "lmer",
    "mixed binomial",
    "mixed poisson",
    "ordinal",
    "multinomial",
    "mixed ordinal",
    "inflated poisson",
    "inflated negative_binomial",
)
FORMULAS = {"normal": "y ~ x + z", "skewed": "y ~ x + z", "factor": "y ~ x + g"}
SIZES = (20, 50, 200, 2000)
GAMMA_SHAPE = 3
ROWS_PER_ID = 4
THRESHOLDS = (-2, -0.5, 0.5, 2.5)
ID_SD = 0.7


@dataclass(frozen=True)
class Alarms:
    """The outcome of checking many data sets.

    Attributes:
        checked: The number of fits that were checked.
        failed: The number of those with any "problem".
        causes: The number of problems that each check found.
        unfitted: The number of data sets with no finite estimates, whose "problem" is real and is not counted.
    """

    checked: int
    failed: int
    causes: Counter[str]
    unfitted: int

    @property
    def share(self) -> float:
        return self.failed / self.checked


def draw_predictors(rng: np.random.Generator, design: str, n: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the predictors, with an id that has no effect, and their part of the linear predictor."""
    data = pd.DataFrame({"id": np.arange(n) // ROWS_PER_ID})
    if design == "skewed":
        data["x"] = rng.exponential(size=n) - 1
        data["z"] = rng.lognormal(sigma=0.75, size=n) - 1
    else:
        data["x"] = rng.normal(size=n)
        data["z"] = rng.normal(size=n)
    if design == "factor":
        codes = rng.permutation(np.arange(n) % 3)
        data["g"] = np.array(["a", "b", "c"])[codes]
        return data, 0.5 * data["x"].to_numpy() + 0.3 * (codes - 1)
    return data, 0.5 * data["x"].to_numpy() - 0.3 * data["z"].to_numpy()


def draw_fit(rng: np.random.Generator, family: str, design: str, n: int):
    """Draw a data set, and fit the model that it was drawn from."""
    data, eta = draw_predictors(rng, design, n)
    formula = FORMULAS[design]
    if family.startswith(("lmer", "mixed")):
        return draw_mixed_fit(rng, family.removeprefix("mixed "), formula, data, eta)
    if family.startswith("inflated"):
        return draw_inflated_fit(rng, family.removeprefix("inflated "), formula, data, eta)
    if family == "normal":
        return li.lm(formula, data.assign(y=rng.normal(eta)))
    if family == "binomial":
        return li.glm(formula, data.assign(y=rng.logistic(size=n) < eta), family="binomial")
    if family == "ordinal":
        return li.glm(formula, data.assign(y=np.digitize(eta + rng.logistic(size=n), THRESHOLDS)), family=family)
    if family == "multinomial":
        utilities = np.outer(eta, [0, 1, -0.5, 0.5]) + rng.gumbel(size=(n, 4))
        return li.glm(formula, data.assign(y=utilities.argmax(axis=1)), family=family)
    means = np.exp(1 + eta)
    if family == "poisson":
        return li.glm(formula, data.assign(y=rng.poisson(means)), family="poisson")
    if family == "negative_binomial":
        return li.glm(formula, data.assign(y=rng.poisson(rng.gamma(GAMMA_SHAPE, means / GAMMA_SHAPE))), family=family)
    return li.glm(formula, data.assign(y=rng.gamma(GAMMA_SHAPE, means / GAMMA_SHAPE)), family="gamma", link="log")


def draw_inflated_fit(rng: np.random.Generator, family: str, formula: str, data: pd.DataFrame, eta: np.ndarray):
    means = np.exp(1 + eta)
    y = rng.poisson(means if family == "poisson" else rng.gamma(GAMMA_SHAPE, means / GAMMA_SHAPE))
    is_count = rng.logistic(size=len(y)) > 0.7 * data["z"] - 0.7
    return li.glm(formula, data.assign(y=y * is_count), family=family, zero="~ z")


def draw_mixed_fit(rng: np.random.Generator, family: str, formula: str, data: pd.DataFrame, eta: np.ndarray):
    """Give each id a random intercept."""
    eta = eta + rng.normal(scale=ID_SD, size=len(data))[data["id"]]
    formula += " + (1 | id)"
    if family == "lmer":
        return li.lmer(formula, data.assign(y=rng.normal(eta)))
    if family == "ordinal":
        y = np.searchsorted([-1, 0, 1.2], eta + rng.logistic(size=len(data)))
        return li.glmer(formula, data.assign(y=y), family=family)
    y = rng.logistic(size=len(data)) < eta if family == "binomial" else rng.poisson(np.exp(1 + eta))
    return li.glmer(formula, data.assign(y=y), family=family)


def count_alarms(family: str, design: str, n: int, count: int, seed: int) -> Alarms:
    """Check `count` data sets. Each cell has its own stream, so it does not depend on which others are run."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{family} {design} {n}".encode())])
    causes: Counter[str] = Counter()
    failed = 0
    unfitted = 0
    for _ in range(count):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", li.LinealWarning)
            fit = draw_fit(rng, family, design, n)
        if not fit.estimates.converged:
            unfitted += 1
            continue
        problems = [finding.check for finding in li.check(fit).findings if finding.verdict == "problem"]
        causes.update(problems)
        if problems:
            failed += 1
    return Alarms(count - unfitted, failed, causes, unfitted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="data sets in each cell")
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES, help="sample sizes")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=FAMILIES, help="families")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    print(f"{'family':26} {'design':7} {'rows':>5} {'problem':>8} {'unfitted':>9}  causes")
    for family in options.only:
        for design in FORMULAS:
            for n in options.rows:
                alarms = count_alarms(family, design, n, options.count, options.seed)
                causes = ", ".join(f"{check} {times}" for check, times in alarms.causes.most_common())
                print(f"{family:26} {design:7} {n:5} {alarms.share:8.1%} {alarms.unfitted:9}  {causes}", flush=True)


if __name__ == "__main__":
    main()
