"""Measure by simulation how often pooled 95% intervals hold the true value, with 30% missing at random."""

import argparse
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import lineal as li

MISSING = 0.3
LEAST_COVERAGE = 0.93
Generator = np.random.Generator


@dataclass
class Study:
    """Incomplete data, the analysis, its true coefficients, and what `impute` is told."""

    data: pd.DataFrame
    formula: str
    truth: dict[str, float]
    options: dict[str, Any] = field(default_factory=dict)
    family: str | None = None

    def fit(self, data: Any) -> pd.DataFrame:
        if "|" in self.formula and self.family:
            model = li.glmer(self.formula, data, family=self.family)
        elif "|" in self.formula:
            model = li.lmer(self.formula, data)
        else:
            model = li.glm(self.formula, data, family=self.family) if self.family else li.lm(self.formula, data)
        return model.tidy().set_index("term")


def with_gaps(rng: Generator, values: Any, cause: Any) -> pd.Series:
    """Remove 30% of the values, at odds that rise by a factor of e for each SD of an observed cause."""
    standard = (cause - np.mean(cause)) / np.std(cause)
    intercepts = np.linspace(-3, 1, 81)
    shares = special.expit(intercepts[:, None] + standard).mean(axis=1)
    chances = special.expit(np.interp(MISSING, shares, intercepts) + standard)
    return pd.Series(values).mask(rng.random(len(chances)) < chances)


def correlated(rng: Generator, n: int) -> tuple[Any, Any]:
    x = rng.normal(size=n)
    return x, 0.4 * x + np.sqrt(0.84) * rng.normal(size=n)


def numbers(rng: Generator, n: int) -> Study:
    x, z = correlated(rng, n)
    y = 0.5 * x + 0.5 * z + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y), "z": z})
    return Study(data, "y ~ x + z", {"(Intercept)": 0, "x": 0.5, "z": 0.5})


def response(rng: Generator, n: int) -> Study:
    """The response's gaps depend on a variable that is not in the analysis."""
    x, z = correlated(rng, n)
    y = 0.5 * x + rng.normal(size=n)
    later = y + 0.7 * rng.normal(size=n)
    data = pd.DataFrame({"y": with_gaps(rng, y, later), "x": x, "z": z, "later": later})
    return Study(data, "y ~ x + z", {"(Intercept)": 0, "x": 0.5})


def categories(rng: Generator, n: int) -> Study:
    """A binary, an ordered and an unordered predictor each have their own gaps."""
    z = rng.normal(size=n)
    two = (0.6 * z + rng.logistic(size=n) > 0).astype(int)
    ranked = np.digitize(0.6 * z + rng.logistic(size=n), [-0.7, 0.7])
    kind = (np.outer(z, [0, 0.6, -0.6]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    y = 0.3 * z + 0.8 * two + 0.5 * ranked + np.array([0, 1, -0.6])[kind] + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "z": z})
    for name, codes in {"two": two, "ranked": ranked, "kind": kind}.items():
        column = pd.Categorical.from_codes(codes, list("abc")[: codes.max() + 1], ordered=name == "ranked")
        data[name] = with_gaps(rng, column, y)
    truth = {"twob": 0.8, "ranked.L": 0.5 * np.sqrt(2), "kindb": 1, "kindc": -0.6}
    return Study(data, "y ~ z + two + ranked + kind", truth)


def interaction(rng: Generator, n: int) -> Study:
    x, z = correlated(rng, n)
    y = 0.5 * x + 0.5 * z + 0.5 * x * z + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y), "z": with_gaps(rng, z, y)})
    return Study(data, "y ~ x * z", {"x": 0.5, "x:z": 0.5}, {"formula": "y ~ x * z"})


def moderator(rng: Generator, n: int) -> Study:
    """A skewed predictor and a grouping interact, and both have gaps."""
    group = rng.integers(0, 2, n)
    x = rng.gamma(3, 0.6, n) - 2 + 0.4 * group
    y = 0.2 * x + 0.5 * group + 0.6 * x * group + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y), "g": with_gaps(rng, np.array(["a", "b"])[group], y)})
    return Study(data, "y ~ x * g", {"gb": 0.5, "x:gb": 0.6}, {"formula": "y ~ x * g"})


def curve(rng: Generator, n: int) -> Study:
    x = rng.normal(size=n)
    y = 0.5 * x + 0.4 * x**2 + rng.normal(size=n)
    formula = "y ~ x + I(x^2)"
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y)})
    return Study(data, formula, {"x": 0.5, "I(x^2)": 0.4}, {"formula": formula})


def logistic(rng: Generator, n: int) -> Study:
    """Dropping rows biases a logistic slope only if the gaps depend on the response and a predictor together."""
    x, z = correlated(rng, n)
    y = (0.5 * x + 0.5 * z + 0.7 * x * z + rng.logistic(size=n) > 0).astype(float)
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y * (1 + z)), "z": z})
    return Study(data, "y ~ x * z", {"z": 0.5, "x:z": 0.7}, {"formula": "y ~ x * z"}, "binomial")


def scales(rng: Generator, n: int) -> Study:
    """Two scales of three five-point items interact, and each has an item with gaps."""
    items = {}
    for name, trait in zip("ab", correlated(rng, n), strict=True):
        for number in "123":
            items[name + number] = np.clip(np.round(3 + 0.8 * trait + 0.8 * rng.normal(size=n)), 1, 5)
    data = pd.DataFrame(items)
    a = data[["a1", "a2", "a3"]].mean(axis=1) - 3
    b = data[["b1", "b2", "b3"]].mean(axis=1) - 3
    y = (0.5 * a + 0.5 * b + 0.6 * a * b).to_numpy() + rng.normal(size=n)
    data = data.assign(y=y, a1=with_gaps(rng, 6 - data["a1"], y), b1=with_gaps(rng, data["b1"], y))
    formula = "y ~ I(a - 3) * I(b - 3)"
    options = {"formula": formula, "scales": {"a": ["-a1", "a2", "a3"], "b": ["b1", "b2", "b3"]}, "limits": (1, 5)}
    return Study(data, formula, {"I(a - 3)": 0.5, "I(a - 3):I(b - 3)": 0.6}, options)


def _mediation(rng: Generator, n: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Both stages are moderated. The predictor and the mediator have gaps, which depend on the outcome."""
    x, w = correlated(rng, n)
    m = 0.5 * x + 0.3 * w + 0.5 * x * w + rng.normal(size=n)
    y = 0.2 * x + 0.5 * m + 0.3 * m * w + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "m": with_gaps(rng, m, y), "x": with_gaps(rng, x, y), "w": w})
    return data, {"formula": ["m ~ x * w", "y ~ x + m * w"]}


def first_stage(rng: Generator, n: int) -> Study:
    data, options = _mediation(rng, n)
    return Study(data, "m ~ x * w", {"x": 0.5, "x:w": 0.5}, options)


def second_stage(rng: Generator, n: int) -> Study:
    data, options = _mediation(rng, n)
    return Study(data, "y ~ x + m * w", {"x": 0.2, "m": 0.5, "m:w": 0.3}, options)


def _schools(rng: Generator, n: int) -> tuple[Any, Any, Any]:
    """Return each row's school of ten, a predictor that varies within schools, and one that does not."""
    school = np.arange(n) // 10
    x = 0.6 * rng.normal(size=n // 10)[school] + 0.8 * rng.normal(size=n)
    return school, x, rng.normal(size=n // 10)[school]


def cluster(rng: Generator, n: int) -> Study:
    """A pupil's predictor and a school's both have gaps, the school's for all of its pupils."""
    school, x, w = _schools(rng, n)
    y = 0.5 * x + 0.5 * w + 0.7 * rng.normal(size=n // 10)[school] + rng.normal(size=n)
    by_school = with_gaps(rng, w[::10], y.reshape(-1, 10).mean(axis=1)).to_numpy()
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y), "w": by_school[school], "school": school})
    return Study(data, "y ~ x + w + (1 | school)", {"(Intercept)": 0, "x": 0.5, "w": 0.5}, {"cluster": "school"})


def slopes(rng: Generator, n: int) -> Study:
    """A random slope, and its interaction with a school's predictor."""
    school, x, w = _schools(rng, n)
    intercepts, own_slopes = rng.normal(size=(2, n // 10))[:, school]
    y = (0.5 + 0.3 * w + 0.4 * own_slopes) * x + 0.5 * w + 0.7 * intercepts + rng.normal(size=n)
    by_school = with_gaps(rng, w[::10], y.reshape(-1, 10).mean(axis=1)).to_numpy()
    data = pd.DataFrame({"y": y, "x": with_gaps(rng, x, y), "w": by_school[school], "school": school})
    formula = "y ~ x * w + (x | school)"
    return Study(data, formula, {"x": 0.5, "w": 0.5, "x:w": 0.3}, {"formula": formula})


def clustered_category(rng: Generator, n: int) -> Study:
    """A binary response in schools, whose gaps depend on a variable that is not in the analysis."""
    school, x, w = _schools(rng, n)
    y = 0.6 * x + 0.5 * w + rng.normal(size=n // 10)[school] + rng.logistic(size=n) > 0
    later = y + 0.7 * rng.normal(size=n)
    data = pd.DataFrame({"x": x, "w": w, "later": later, "school": school})
    data["y"] = with_gaps(rng, np.where(y, "yes", "no"), later)
    truth = {"(Intercept)": 0, "x": 0.6, "w": 0.5}
    return Study(data, "y ~ x + w + (1 | school)", truth, {"cluster": "school"}, "binomial")


_ALL = (numbers, response, categories, interaction, moderator, curve, logistic, scales, cluster, slopes)
STUDIES = {study.__name__: study for study in (*_ALL, clustered_category, first_stage, second_stage)}


def coverage(make: Callable[[Generator, int], Study], options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Compare the pooled intervals with those from dropping rows, and perhaps from imputing with no options."""
    rng = np.random.default_rng([zlib.crc32(make.__name__.encode()), options.seed])
    found = defaultdict(list)
    for seed in range(options.count):
        study = make(rng, options.rows)
        scoring = {name: study.options[name] for name in ("scales", "limits") if name in study.options}
        filled = li.impute(study.data, m=options.m, seed=seed, **study.options)
        ways = {"": filled, "dropped_": filled.original}
        if options.plain:
            ways["plain_"] = li.impute(study.data, m=options.m, seed=seed, **scoring)
        for way, data in ways.items():
            found[way].append(study.fit(data).loc[list(study.truth), ["estimate", "conf_low", "conf_high"]].to_numpy())
    for place, (term, truth) in enumerate(study.truth.items()):
        row = {"study": make.__name__, "term": term, "truth": truth}
        for way, tables in found.items():
            estimates, low, high = np.array(tables)[:, place].T
            row |= {f"{way}bias": estimates.mean() - truth, f"{way}coverage": np.mean((low <= truth) & (truth <= high))}
        yield row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="simulated data sets for each study")
    parser.add_argument("--rows", type=int, default=500, help="the sample size, in multiples of 10")
    parser.add_argument("--m", type=int, default=10, help="imputations of each data set")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plain", action="store_true", help="also impute with no formula and no cluster")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    options = parser.parse_args()
    if options.count < 1 or options.rows < 100 or options.rows % 10:
        parser.error("--count must be positive, and --rows a multiple of 10 from 100")
    warnings.simplefilter("ignore", li.LinealWarning)
    rows = []
    for name in options.only:
        rows += coverage(STUDIES[name], options)
        print(f"Simulated {name}", file=sys.stderr)
    table = pd.DataFrame(rows)
    print(table.to_string(index=False, float_format="{:.3f}".format))
    error = np.sqrt(LEAST_COVERAGE * (1 - LEAST_COVERAGE) / options.count)
    print(f"The Monte Carlo error of a coverage is about {error:.3f}.")
    return int((table["coverage"] < LEAST_COVERAGE - 2 * error).any())


if __name__ == "__main__":
    sys.exit(main())
