"""Correlations between all pairs of columns."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from lineal.analysis.describe.selection import Names, chosen, numeric_columns, require_variation, shared_rows
from lineal.analysis.describe.streamed import streamed_sums
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_source
from lineal.data.streams.source import needs_memory
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion, warn
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import (
    column_matrix,
    correlation_test,
    fisher_interval,
    fisher_variance,
    pairwise_moments,
    pairwise_sums,
    rough_centres,
)
from lineal.numerics.descriptive.ranks import ranked
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, adjusted
from lineal.numerics.runtime.parallel import in_parallel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SYMBOLS = {"pearson": "r", "spearman": "rₛ", "kendall": "τ"}
MOST_CORRELATED = 3_000
_MOST_IN_MATRIX = 14


@dataclass(frozen=True, eq=False, repr=False)
class Correlations(Result):
    """The result of `correlate` or `partial_cor`. `pairs` holds the row and the column of each line of `figures`."""

    title: str
    symbol: str
    frame: Frame
    names: list[str]
    pairs: tuple[Array, Array]
    figures: Mapping[str, Array]
    level: float
    notes: Sequence[str]
    covariances: Array | None = None

    def tidy(self) -> pd.DataFrame:
        x, y = ([self.names[j] for j in side.tolist()] for side in self.pairs)
        return tidy_frame({"x": x, "y": y, **self.figures})

    def _square(self, column: str, diagonal: float) -> Array:
        square = np.full((len(self.names),) * 2, diagonal)
        square[self.pairs[::-1]] = self.figures[column]
        square[self.pairs] = self.figures[column]
        return square

    @property
    def matrix(self) -> pd.DataFrame:
        """The correlations, x in the rows and y in the columns."""
        return pd.DataFrame(self._square("estimate", 1.0), self.names, self.names)

    @property
    def covariance(self) -> pd.DataFrame:
        if self.covariances is None:
            raise LinealError("Covariances go with plain Pearson correlations. Use correlate(method='pearson').")
        return pd.DataFrame(self.covariances, self.names, self.names, copy=True)

    @property
    def _symmetric(self) -> bool:
        return bool((self.pairs[0] < self.pairs[1]).all())

    def blocks(self) -> list[Block]:
        count, n = len(self.names), self.figures["n"]
        notes = [
            f"n = {n.min():,}." if n.min() == n.max() else f"n is {n.min():,} to {n.max():,}, pair by pair.",
            *self.notes,
        ]
        if count <= 3 or count > _MOST_IN_MATRIX or not self._symmetric:
            table = self.tidy()[["x", "y", "estimate", "conf_low", "conf_high", "p_value"]]
            if len(table) > 60:
                notes.append(f"The 30 strongest of {len(table):,} pairs; tidy() has them all.")
                table = table.sort_values("estimate", key=abs, ascending=False).head(30)
            table = table.assign(x=table["x"].map(self.frame.label), y=table["y"].map(self.frame.label))
            places = dict.fromkeys(("estimate", "conf_low", "conf_high"), 3)
            notes.append(f"Intervals are {numbers.percent(self.level)}.")
            return [
                Heading(self.title),
                tabulate(table, {"estimate": self.symbol}, notes=notes, stars=True, decimals=places),
            ]
        r, p = self._square("estimate", 1.0), self._square("p_value", 1.0)
        columns = [[f"{i + 1}. {self.frame.label(name)}" for i, name in enumerate(self.names)]]
        for j in range(count - 1):
            cells = (f"{apa.bounded(r[i, j])}{apa.stars(p[i, j]):3}" for i in range(j + 1, count))
            columns.append([*[""] * j, "—   ", *cells])
        header = ["", *(f"{j}   " for j in range(1, count))]
        return [
            Heading(self.title),
            Table(header, columns, frozenset([0]), notes=[apa.STARS_KEY, *notes]),
        ]

    def apa(self) -> str:
        """A sentence for each pair."""
        return "\n".join(
            f"{self.frame.label(row['x'])} and {self.frame.label(row['y'])}: "
            + correlation_words(self.symbol, row, self.level)
            + "."
            for row in self.tidy().to_dict("records")
        )

    def plot(self, kind: str = "heatmap", *, cluster: bool = True) -> "Figure":
        """A "heatmap", in clustered order unless `cluster` is off, or the scatterplots of all "pairs"."""
        from lineal.analysis.describe.describe import describe
        from lineal.display.plots.heat_map import heat_map

        require_choice("kind", kind, ("heatmap", "pairs"))
        if kind == "pairs":
            if self.frame.is_part:
                raise needs_memory("A scatterplot matrix")
            described: Any = describe(self.frame, self.names)
            return cast("Figure", described.plot("pairs"))
        labels = [self.frame.label(name) for name in self.names]
        return heat_map(
            self._square("estimate", 1.0), self._square("p_value", 1.0), labels, self.title, cluster=cluster
        )


def correlation_words(symbol: str, row: Mapping[Any, Any], level: float) -> str:
    df = f"({row['df']:.0f})" if np.isfinite(row.get("df", np.nan)) else ""
    interval = apa.interval(row["conf_low"], row["conf_high"], level, unit=True)
    return f"{symbol}{df} = {apa.bounded(row['estimate'])}, {interval}, {apa.p(row['p_value'])}"


def correlate(
    data: Data,
    columns: Names = None,
    *,
    method: str = "pearson",
    rows: str = "pairwise",
    adjust: str = "none",
    level: float = 0.95,
) -> Correlations:
    """Correlate each pair of numeric columns by the "pearson", "spearman" or "kendall" method.

    `rows` is "pairwise", for all that each pair has, or "complete". `adjust` is "holm", "bonferroni" or "fdr".

    >>> li.correlate(li.dataset("mtcars"), ["mpg", "wt"]).apa()
    'mpg and wt: r(30) = -.87, 95% CI [-.93, -.74], p < .001.'
    """
    require_choice("method", method, SYMBOLS)
    require_choice("rows", rows, ("pairwise", "complete"))
    require_choice("adjust", adjust, ADJUSTMENTS)
    require_proportion("level", level)
    source = as_source(data)
    if source and method != "pearson":
        raise needs_memory("A rank correlation")
    frame, names = chosen(source or data, columns)
    if len(names) > MOST_CORRELATED:
        raise LinealError(
            f"{len(names):,} columns are too many to correlate (the limit is {MOST_CORRELATED:,}). Name fewer."
        )
    found, notes = numeric_columns(frame, names, named=columns is not None, ranks=method != "pearson")
    names, pairs = list(found), np.triu_indices(len(found), 1)
    covariances: Array | None
    if source:
        counts, covariances, correlations = pairwise_moments(
            streamed_sums(source, found, whole_rows=rows == "complete")
        )
        figures = _figures(correlations[pairs], counts[pairs])
    else:
        complete = shared_rows(frame, found)
        if rows == "complete" and complete is not None:
            notes.append(f"{frame.n_rows - len(complete):,} incomplete rows dropped.")
            found, complete = {name: values[complete] for name, values in found.items()}, None
        for name, values in found.items():
            require_variation(name, values)
            if complete is not None and np.isinf(values).any():
                raise LinealError(f"'{name}' has infinite values. Drop or recode them.")
        figures, covariances = _pair_figures(list(found.values()), method, complete is None)
    if np.isnan(figures["estimate"]).any():
        x, y = (names[side[np.isnan(figures["estimate"]).argmax()]] for side in pairs)
        warn(f"'{x}' and '{y}' share too few rows, or one is constant on those, so their correlation is NaN.")
    low, high = fisher_interval(figures["estimate"], fisher_variance(method, figures["n"]), level)
    figures |= {"p_value": adjusted(figures["p_value"], adjust), "conf_low": low, "conf_high": high}
    notes += [f"P-values, but not intervals, are {ADJUSTMENTS[adjust]}."] if adjust != "none" else []
    title = f"{method.capitalize()} correlations"
    return Correlations(
        title, SYMBOLS[method], frame, names, pairs, figures, level, frame.reading_note + notes, covariances
    )


def kendall(x: Array, y: Array) -> tuple[float, float, float]:
    """Tau-b, the z of its large-sample test, and that test's two-sided p-value."""
    from scipy import special, stats

    tau, p_value = stats.kendalltau(x, y, method="asymptotic")
    if p_value > 1e-300:
        return float(tau), float(np.sign(tau) * -special.ndtri(p_value / 2)), float(p_value)
    # The p-value has underflowed, so z comes from Kendall's variance of the score under ties.
    n, ties = float(len(x)), [np.unique_counts(values).counts.astype(float) for values in (x, y)]
    pairs, triples = ([(t * (t - 1) * (t - 2) ** power).sum() for t in ties] for power in (0, 1))
    variance = (n * (n - 1) * (2 * n + 5) - 2 * sum(triples) - 9 * sum(pairs)) / 18
    variance += pairs[0] * pairs[1] / (2 * n * (n - 1)) + triples[0] * triples[1] / (9 * n * (n - 1) * (n - 2))
    score = tau * np.sqrt((n * (n - 1) - pairs[0]) * (n * (n - 1) - pairs[1])) / 2
    return float(tau), float(score / np.sqrt(variance)), float(p_value)


def pearson(columns: list[Array], complete: bool = True) -> tuple[Array, Array, Array]:
    return pairwise_moments(pairwise_sums(column_matrix(columns), rough_centres(columns), complete=complete))


def _pair_figures(columns: list[Array], method: str, complete: bool) -> tuple[dict[str, Array], Array | None]:
    def one_pair(pair: tuple[Array, Array]) -> tuple[float, ...]:
        both = ~(np.isnan(pair[0]) | np.isnan(pair[1]))
        x, y = pair[0][both].astype(float), pair[1][both].astype(float)
        if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
            return len(x), np.nan, np.nan, np.nan
        return (
            (len(x), *kendall(x, y))
            if method == "kendall"
            else (len(x), np.corrcoef(ranked(x)[0], ranked(y)[0])[0, 1], 0, 0)
        )

    covariances, upper = None, np.triu_indices(len(columns), 1)
    if method == "pearson" or (method == "spearman" and complete):
        scores = columns if method == "pearson" else [ranks for ranks, _ in in_parallel(ranked, columns)]
        counts, covariances, correlations = pearson(scores, complete)
        n, r = counts[upper], correlations[upper]
    else:  # Ranks depend on which rows a pair shares.
        n, r, statistic, p_value = np.array(list(in_parallel(one_pair, list(itertools.combinations(columns, 2))))).T
        if method == "kendall":
            return _figures(r, n) | {"statistic": statistic, "df": n * np.nan, "p_value": p_value}, None
    return _figures(r, n), covariances if method == "pearson" else None


def _figures(r: Array, n: Array) -> dict[str, Array]:
    statistic, p_value = correlation_test(r, n - 2)
    return {"estimate": r, "n": n.astype(int), "statistic": statistic, "df": n - 2, "p_value": p_value}
