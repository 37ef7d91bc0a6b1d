"""Measure by simulation how often parallel analysis finds the number of factors that was planted."""

import argparse
import warnings

import numpy as np
import pandas as pd

import lineal as li

# Name: the number of factors, the items of each, the items' mean loading, and the factors' correlation.
DESIGNS = {
    "no factor, 12 items": (0, 12, 0, 0),
    "1 factor of 8 items": (1, 8, 0.6, 0),
    "3 factors of 5, r = .3": (3, 5, 0.6, 0.3),
    "3 factors of 5, r = .6": (3, 5, 0.6, 0.6),
    "6 factors of 6, r = .3": (6, 6, 0.6, 0.3),
}


def answers(rng: np.random.Generator, n: int, factors: int, items: int, loading: float, r: float) -> np.ndarray:
    if not factors:
        return rng.normal(size=(n, items))
    scores = np.sqrt(r) * rng.normal(size=(n, 1)) + np.sqrt(1 - r) * rng.normal(size=(n, factors))
    loadings = np.tile(np.linspace(loading - 0.15, loading + 0.15, items), factors)
    return scores.repeat(items, axis=1) * loadings + rng.normal(size=(n, len(loadings))) * np.sqrt(1 - loadings**2)


def found(data: np.ndarray, correlation: str, seed: int) -> int:
    parallel = li.efa(data, factors=1, correlation=correlation, seed=seed).parallel
    return int((parallel["observed"] > parallel["by_chance"]).cumprod().sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="simulated data sets for each design and size")
    parser.add_argument("--rows", type=int, nargs="+", default=[150, 500])
    parser.add_argument("--ratings", action="store_true", help="skewed ratings with gaps, and polychoric correlations")
    options = parser.parse_args()
    warnings.simplefilter("ignore", li.LinealWarning)
    rng = np.random.default_rng(1)
    rows = []
    for name, design in DESIGNS.items():
        for n in options.rows:
            errors = []
            for seed in range(options.count):
                data = answers(rng, n, *design)
                if options.ratings:
                    data = np.where(rng.random(data.shape) < 0.1, np.nan, np.digitize(data, [0, 0.7, 1.2]))
                errors.append(found(data, "polychoric" if options.ratings else "pearson", seed) - design[0])
            shares = np.bincount(np.sign(errors) + 1, minlength=3) / options.count
            rows.append({"design": name, "n": n, **dict(zip(["too few", "right", "too many"], shares, strict=True))})
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
