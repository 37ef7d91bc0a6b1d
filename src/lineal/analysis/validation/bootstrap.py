"""The bootstrap of a fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.requirements import described, require_model, require_residuals
from lineal.analysis.validation.bootstrap_statistics import (
    OUT_OF_BAG,
    ClosedForm,
    Refitted,
    StatisticName,
    modified_residuals,
)
from lineal.analysis.validation.cases import by_case
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Stub
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.models.core.observed import observed_response
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.core.wording import coefficient_stubs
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
from lineal.options import Names, as_list, chosen
from lineal.prose import either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Resampled: TypeAlias = Literal["cases", "residuals", "clusters"]
BootstrapInterval: TypeAlias = Literal["percentile", "bca"]
Statistic: TypeAlias = StatisticName | Callable[[Any], Any]
_INTERVAL_NAMES = {"percentile": "percentile", "bca": "BCa"}
_STATISTIC_LABELS = {
    "r_squared": say("R²"),
    "oob_r_squared": say("Out-of-bag R²"),
    "oob_cor_squared": say("Out-of-bag r²"),
}
_CELLS_OF_A_REFIT = 25_000  # This keeps batches of slow replicates small.


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """The result of `bootstrap`. `replicates` has a row for each of those `asked` for that could be fitted."""

    table: pd.DataFrame
    replicates: pd.DataFrame
    asked: int
    level: float
    notes: list[str]
    _stubs: list[Stub]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def glance(self) -> pd.DataFrame:
        return one_row({"n_replicates": len(self.replicates), "n_failed": self.asked - len(self.replicates)})

    def blocks(self) -> list[Block]:
        columns = {**self.table.dropna(axis=1, how="all"), "term": self._stubs}
        headings = {"term": paper_only("Statistic"), "bias": "Bias"}
        table = tabulate(columns, headings, notes=self.notes, level=self.level)
        return [Heading(either("Bootstrap", say("Bootstrap estimates"))), table]

    def _statements(self) -> list[Statement]:
        statements = []
        for stub, row in zip(self._stubs, self.table.to_dict("records"), strict=True):
            decimals = apa.decimals_for(row["estimate"], row["std_error"], row["conf_low"], row["conf_high"])
            figures = say(
                "{}, bootstrap SE = {}, {}",
                apa.fixed(row["estimate"], decimals),
                apa.fixed(row["std_error"], decimals),
                apa.interval(row["conf_low"], row["conf_high"], self.level, decimals=decimals),
            )
            statements.append(labelled(stub.in_full, figures, stub.name))
        return statements

    def plot(self, terms: Names = None) -> "Figure":
        """Draw histograms of the replicates, with the estimate and its interval."""
        from lineal.display.plots import distributions, style

        rows = self.table.set_index("term")
        labels = {stub.name: stub.in_full for stub in self._stubs}
        names = as_list(terms) or list(rows.index)
        for name in names:
            require_choice("terms", name, list(rows.index))
        with style.panels(len(names)) as (figure, panels):
            for axes, name in zip(panels, names, strict=True):
                distributions.histogram(axes, {"": self.replicates[name].to_numpy()}, labels[name])
                for key, dashes in (("estimate", "-"), ("conf_low", "--"), ("conf_high", "--")):
                    axes.axvline(rows[key][name], color="black", ls=dashes, lw=1)
        return figure


def bootstrap(
    fit: Model,
    *,
    n: int = 2000,
    statistic: Statistic = "coef",
    method: Resampled | None = None,
    interval: BootstrapInterval = "percentile",
    level: float = 0.95,
    seed: int | None = None,
) -> Bootstrap:
    """Resample "cases", "residuals" or "clusters" (the default for a fit with clusters or groups) `n` times.

    `statistic` is "coef", "r_squared", or a function of a fit that returns a number, an array, a Series or a dict.
    On the rows not drawn, "oob_r_squared" is 1 − SSE / SST and "oob_cor_squared" is the squared correlation of the
    response with its prediction. `interval` is "percentile" or "bca".

    >>> boot = li.bootstrap(li.lm("mpg ~ wt", li.dataset("mtcars")), n=20_000, seed=1)
    >>> boot.tidy()["std_error"].round(1).tolist()
    [2.3, 0.7]
    """
    fit = require_model(fit, "bootstrap")
    method = _checked_method(fit, method)
    interval = chosen("interval", interval, get_args(BootstrapInterval))
    require_proportion("level", level)
    checked_replicates(n)
    fit = by_case(fit, "bootstrap")
    seed = chosen_seed(seed)
    is_out_of_bag = statistic in OUT_OF_BAG
    if is_out_of_bag and (method == "residuals" or interval == "bca"):
        raise LinealError(
            "Out-of-bag R² needs rows left out, and has no BCa interval. Resample cases, with percentiles."
        )

    problem = fit.problem.loaded("bootstrap")
    counted_rows = np.flatnonzero(observed_response(fit, problem).case_weights)
    groups = fit.units.codes(problem, counted_rows)
    n_units = len(counted_rows) if groups is None else int(groups.max()) + 1
    names, estimate, source = _statistic_source(fit, statistic, counted_rows)
    is_closed = isinstance(source, ClosedForm)
    pool = modified_residuals(require_residuals(fit, "bootstrap", 1)) if method == "residuals" else None

    def batch(generator: np.random.Generator, count: int) -> Array:
        if pool is not None:
            return source.of_errors(pool.take(generator.integers(0, len(pool), (count, n_units))))
        return source.of_counts(drawn_counts(generator, count, n_units))

    resampled = method if fit.units.are_rows else fit.units.name
    intervals = f"Intervals are {numbers.percent(level)} {_INTERVAL_NAMES[interval]}."
    notes: list[str] = [say("{} resamples of {}{}. {}", n, resampled, apa.seed_remark(seed), intervals)]
    cells = max(n_units, fit.estimates.rank**2 if is_closed else _CELLS_OF_A_REFIT)
    replicates = without_failures(in_batches(batch, n, cells, seed, "Bootstrap", threads=is_closed), notes)

    bias = replicates.mean(axis=0) - estimate
    if is_out_of_bag:  # The whole sample has no rows out of bag, and so no value of its own.
        estimate = replicates.mean(axis=0)
    shares = np.array([[1 - level], [1 + level]]) / 2
    if interval == "bca":
        left_out = jackknife(source.of_counts, n_units, 1000 if is_closed else 200)
        shares = _bca_shares(shares, replicates, estimate, left_out)
    low, high = percentile_limits(replicates, shares)
    columns = {"estimate": estimate, "bias": bias, "std_error": replicates.std(axis=0, ddof=1)}
    table = tidy_frame({"term": names, **columns, "conf_low": low, "conf_high": high})
    known = {stub.name: stub for stub in coefficient_stubs(fit)}
    stubs = [known.get(name) or Stub(name, _STATISTIC_LABELS.get(name, name)) for name in names]
    return Bootstrap(table, pd.DataFrame(replicates, columns=names), n, level, notes + fit.problem.notes(), stubs)


def _checked_method(fit: Model, method: Resampled | None) -> Resampled:
    is_grouped = not fit.units.are_rows
    method = method or ("clusters" if is_grouped else "cases")
    require_choice("method", method, get_args(Resampled))
    if is_grouped != (method == "clusters"):
        raise LinealError(
            "Clusters are resampled if, and only if, the fit has cluster= or groups. Refit, or leave out method=."
        )
    working = fit.capability(WorkingModel)
    if method == "residuals" and (working is None or working.is_generalised or fit.estimates.is_robust):
        raise LinealError(
            "Resampling residuals assumes that they are alike, as a glm or a robust fit does not. Resample cases."
        )
    if not fit.estimates.converged:
        remedy = "Use method='firth' in glm" if "firth" in fit.estimates.failure else "Use fewer terms or levels"
        raise LinealError(f"The fit has not converged, so there is nothing to resample around. {remedy}.")
    return method


def _statistic_source(
    fit: Model, statistic: Statistic, counted_rows: Array
) -> tuple[list[str], Array, ClosedForm | Refitted]:
    """Return the statistic's names, its value in the fit, and what computes it on replicates."""
    if callable(statistic):
        names, estimate = _named(statistic(fit))
        return names, estimate, Refitted(fit, counted_rows, lambda refit: _named(statistic(refit))[1], len(names))
    require_choice("statistic", statistic, get_args(StatisticName))
    squares = fit.capability(LeastSquares)
    rows = fit.capability(Residuals)
    if statistic == "coef":
        kept = ~fit.estimates.aliased
        names = [name for name, is_kept in zip(fit.estimates.names, kept, strict=True) if is_kept]
        estimate = fit.estimates.coef[kept]
        if squares is None or rows is None:
            return names, estimate, Refitted(fit, counted_rows, lambda refit: refit.estimates.coef[kept], len(names))
        return names, estimate, ClosedForm(rows, fit.units, statistic)
    if squares is None or rows is None:
        raise LinealError(
            f"statistic={statistic!r} is for a fit from lm, not {described(fit)}. Give a function of a fit."
        )
    value = np.nan if statistic in OUT_OF_BAG else squares.r_squared
    return [statistic], np.array([value]), ClosedForm(rows, fit.units, statistic)


def _named(value: Any) -> tuple[list[str], Array]:
    """Return names and numbers for whatever a user's function has returned."""
    if isinstance(value, Mapping | pd.Series):
        return [str(key) for key, _ in value.items()], np.array([each for _, each in value.items()], float)
    values = np.ravel(np.asarray(value, float))
    if len(values) == 1:
        return ["statistic"], values
    return [f"statistic {i + 1}" for i in range(len(values))], values


def _bca_shares(shares: Array, replicates: Array, estimate: Array, left_out: Array) -> Array:
    """Correct the percentiles for bias, and for skew as the jackknife shows it (Efron, 1987)."""
    influences = np.nanmean(left_out, axis=0) - left_out
    with np.errstate(divide="ignore", invalid="ignore"):
        bias = special.ndtri((replicates < estimate).mean(axis=0))
        acceleration = np.nansum(influences**3, axis=0) / (6 * np.nansum(influences**2, axis=0) ** 1.5)
        z = bias + special.ndtri(shares)
        return np.asarray(special.ndtr(bias + z / (1 - acceleration * z)))
