"""The bootstrap of a fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.requirements import regression
from lineal.analysis.validation.bootstrap_statistics import ClosedForm, Refitted, shrunk_residuals
from lineal.analysis.validation.replicates import cluster_codes
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.regression import Regression
from lineal.models.linear.lm import LinearModel
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import (
    checked_replicates,
    chosen_seed,
    drawn_counts,
    in_batches,
    jackknife,
    percentile_limits,
    without_failures,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVALS = {"percentile": "percentile", "bca": "BCa"}


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """The result of `bootstrap`. `replicates` has a row for each that could be fitted."""

    table: pd.DataFrame
    replicates: pd.DataFrame
    asked: int
    level: float
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def glance(self) -> pd.DataFrame:
        return one_row({"n_replicates": len(self.replicates), "n_failed": self.asked - len(self.replicates)})

    def blocks(self) -> list[Block]:
        return [
            Heading("Bootstrap"),
            tabulate(self.table.dropna(axis=1, how="all"), {"bias": "Bias"}, notes=self.notes),
        ]

    def apa(self) -> str:
        return "\n".join(
            f"{row['term']} = {apa.value(row['estimate'])}, bootstrap SE = {apa.value(row['std_error'])}, "
            f"{apa.interval(row['conf_low'], row['conf_high'], self.level)}."
            for row in self.table.to_dict("records")
        )

    def plot(self, terms: list[str] | None = None) -> "Figure":
        """Histograms of the replicates, with the estimate and its interval."""
        from lineal.display.plots import distributions, style

        rows = self.table.set_index("term")
        for term in terms or ():
            require_choice("terms", term, list(rows.index))
        with style.panels(len(terms or rows)) as (figure, panels):
            for axes, term in zip(panels, terms or rows.index, strict=True):
                distributions.histogram(axes, {"": self.replicates[term].to_numpy()}, term)
                for key, dashes in (("estimate", "-"), ("conf_low", "--"), ("conf_high", "--")):
                    axes.axvline(rows[key][term], color="black", ls=dashes, lw=1)
        return figure


def bootstrap(
    fit: Any,
    *,
    n: int = 2000,
    statistic: str | Callable[[Any], Any] = "coef",
    method: str | None = None,
    interval: str = "percentile",
    level: float = 0.95,
    seed: int | None = None,
) -> Bootstrap:
    """Resample "cases", "residuals" or "clusters" (the default for a fit with cluster=) `n` times.

    `statistic` is "coef", "r_squared", "oob_r_squared" (on the rows not drawn), or a function of a fit that returns a
    number, an array, a Series or a dict. `interval` is "percentile" or "bca".

    >>> boot = li.bootstrap(li.lm("mpg ~ wt", li.dataset("mtcars")), n=20_000, seed=1)
    >>> boot.tidy()["std_error"].round(1).tolist()
    [2.3, 0.7]
    """
    model, seed = regression(fit, "bootstrap"), chosen_seed(seed)
    method, closed = _checked_method(model, method), type(model) is LinearModel and isinstance(statistic, str)
    require_choice("interval", interval := interval.lower(), _INTERVALS)
    require_proportion("level", level)
    checked_replicates(n)
    if isinstance(statistic, str):
        require_choice("statistic", statistic, ("coef", "r_squared", "oob_r_squared")[: 3 if closed else 1])
    if statistic == "oob_r_squared" and (method == "residuals" or interval == "bca"):
        raise LinealError(
            "Out-of-bag R² needs rows left out, and has no BCa interval. Resample cases, with percentiles."
        )
    function = (
        statistic
        if callable(statistic)
        else _coefficients
        if statistic == "coef"
        else lambda f: {statistic: f.r_squared}
    )
    names, estimate = _named(function(model))
    source: ClosedForm | Refitted
    if closed:
        source = ClosedForm(model, str(statistic), by_cluster=method == "clusters")
    else:
        source = Refitted(model, lambda f: _named(function(f))[1], len(names), by_cluster=method == "clusters")
    clusters = cluster_codes(model) if method == "clusters" else None
    units, pool = (
        model.n if clusters is None else int(clusters.max()) + 1,
        shrunk_residuals(model) if method == "residuals" else None,
    )

    def batch(generator: np.random.Generator, count: int) -> Array:
        if pool is not None:
            return source.of_errors(pool.take(generator.integers(0, len(pool), (count, units))))
        return source.of_counts(drawn_counts(generator, count, units))

    notes = [
        f"{n:,} resamples of {method}, seed={seed}. Intervals are {numbers.percent(level)} {_INTERVALS[interval]}."
    ]
    cells = max(units, model.solution.rank**2) if closed else max(units, 25_000)
    replicates = without_failures(in_batches(batch, n, cells, seed, "Bootstrap", threads=closed), notes)
    if statistic == "oob_r_squared":
        estimate = replicates.mean(axis=0)
    shares = np.array([[1 - level], [1 + level]]) / 2
    if interval == "bca":
        shares = _bca_shares(shares, replicates, estimate, jackknife(source.of_counts, units, 1000 if closed else 200))
    low, high = percentile_limits(replicates, shares)
    columns = {
        "estimate": estimate,
        "bias": replicates.mean(axis=0) - (np.nan if statistic == "oob_r_squared" else estimate),
        "std_error": replicates.std(axis=0, ddof=1),
    }
    table = tidy_frame({"term": names, **columns, "conf_low": low, "conf_high": high})
    return Bootstrap(table, pd.DataFrame(replicates, columns=names), n, level, notes + model.problem.notes())


def _checked_method(fit: Regression, method: str | None) -> str:
    clustered = "cluster" in fit.problem.options
    method = method or ("clusters" if clustered else "cases")
    require_choice("method", method, ("cases", "residuals", "clusters"))
    if clustered != (method == "clusters"):
        raise LinealError("Clusters are resampled if, and only if, the fit has cluster=. Refit, or leave out method=.")
    if method == "residuals" and (fit.robust or fit.is_generalised):
        raise LinealError(
            "Resampling residuals assumes that they are alike, as a glm or a robust fit does not. Resample cases."
        )
    if not getattr(fit, "converged", True):
        raise LinealError(
            "The fit has not converged, so there is nothing to resample around. Use method='firth' in glm."
        )
    return method


def _coefficients(fit: Regression) -> dict[str, float]:
    names = fit.problem.design.names
    return {names[j]: fit.solution.coef[j, 0] for j in fit.solution.kept.tolist()}


def _named(value: Any) -> tuple[list[str], Array]:
    if isinstance(value, Mapping | pd.Series):
        return [str(key) for key, _ in value.items()], np.array([each for _, each in value.items()], float)
    values = np.ravel(np.asarray(value, float))
    return ["statistic"] if len(values) == 1 else [f"statistic {i + 1}" for i in range(len(values))], values


def _bca_shares(shares: Array, replicates: Array, estimate: Array, left_out: Array) -> Array:
    """Efron's (1987) correction for bias, and for skew as the jackknife shows it."""
    pulls = np.nanmean(left_out, axis=0) - left_out
    with np.errstate(divide="ignore", invalid="ignore"):
        bias = special.ndtri((replicates < estimate).mean(axis=0))
        acceleration = np.nansum(pulls**3, axis=0) / (6 * np.nansum(pulls**2, axis=0) ** 1.5)
        z = bias + special.ndtri(shares)
        return np.asarray(special.ndtr(bias + z / (1 - acceleration * z)))
