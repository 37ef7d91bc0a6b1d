"""Each term's share of R²."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.inference.term_tests import term_effects
from lineal.analysis.requirements import (
    require_residuals,
)
from lineal.analysis.selection.standardised import correlation_root
from lineal.analysis.validation.replicates import OrthonormalRows, changes_in_effects
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.distributions.resampling import (
    checked_replicates,
    chosen_seed,
    in_batches,
    percentile_limits,
    without_failures,
)
from lineal.numerics.linalg.subsets import all_subsets, average_gains, ordering_counts, sampled_gains
from lineal.numerics.linalg.triangular import triangular_factor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_EXACT_TERMS = 20
_MOST_BOOTSTRAPPED_TERMS = 16
_MEASURES = {"lmg": "LMG", "first": "First", "last": "Last", "pratt": "Pratt"}


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """The result of `relative_importance`."""

    fit: Model
    squares: LeastSquares
    table: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """`lmg` sums to R², and `share` to 1. `conf_low` and `conf_high`, after a bootstrap, bound `lmg`."""
        return self.table.copy()

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each coefficient's average over the models of each size that hold it."""
        design, root = self.fit.problem.design, correlation_root(self.fit, "")[1]
        if len(design.widths) > MOST_EXACT_TERMS:
            raise LinealError(
                f"Averages by model size need every subset, so at most {MOST_EXACT_TERMS} terms. Use fewer."
            )
        lengths = column_norms(self.squares.solution.summary.root[1:, 1:])
        coef = all_subsets(root.T @ root, design.widths, coefficients=True) * lengths[-1] / lengths[:-1]
        masks, allowed = (
            np.arange(len(coef)),
            ordering_counts([sum(1 << t for t in need) for need in _needs(self.fit)])[0] > 0,
        )
        sizes, owners, count = (
            np.bitwise_count(masks),
            np.repeat(np.arange(len(design.widths)), design.widths),
            len(design.widths),
        )
        holds = [(masks >> term & 1) * allowed for term in owners]
        with np.errstate(invalid="ignore"):
            averages = [
                np.bincount(sizes, coef[:, j] * held)[1:] / np.bincount(sizes, held)[1:] for j, held in enumerate(holds)
            ]
        return pd.DataFrame(averages, design.names[1:], pd.RangeIndex(1, count + 1, name="size"))

    def blocks(self) -> list[Block]:
        headings = _MEASURES | {"share": "Share of R²", "sampling_error": "Sampling error"}
        table = tabulate(self.table, headings, notes=self.notes, decimals=dict.fromkeys(self.table.columns, 4))
        return [
            Heading(f"Relative importance, R² = {numbers.number(self.squares.r_squared)}: {self.fit.formula}"),
            table,
        ]

    def apa(self) -> str:
        parts = (
            f"{row['term']} {apa.bounded(row['lmg'])}"
            for row in self.table.sort_values("lmg", ascending=False).to_dict("records")
        )
        return (
            f"Averaged over orders of entry, the R² of {apa.bounded(self.squares.r_squared)} divided as"
            f" {', '.join(parts)}."
        )

    def plot(self, measure: str = "lmg") -> "Figure":
        from lineal.display.plots import style

        require_choice("measure", measure, _MEASURES)
        table = self.table.sort_values(measure).tail(60)
        with style.panels(size=(5.2, 1 + 0.25 * len(table))) as (figure, (axes,)):
            axes.barh(range(len(table)), table[measure], 0.65, color=style.BLUE, alpha=0.8)
            if measure == "lmg" and "conf_low" in table:
                axes.hlines(range(len(table)), table["conf_low"], table["conf_high"], color="black", lw=1.2)
            axes.set_yticks(range(len(table)), list(table["term"]))
            axes.set(xlabel=f"Part of R² ({_MEASURES[measure]})")
        return figure


def _needs(fit: Model) -> list[list[int]]:
    terms = fit.problem.design.terms
    needs: list[list[int]] = [[] for _ in terms.terms]
    for t in range(len(needs)):
        for above in terms.containing(t):
            needs[above].append(t)
    return needs


def relative_importance(fit: Model, *, bootstrap: int = 0, level: float = 0.95, seed: int | None = None) -> Importance:
    """Divide R² among the terms by averaging over their orders of entry (Lindeman, Merenda and Gold, 1980).

    A factor enters whole, and an interaction after its parts. Beyond 20 terms, orders are sampled. `bootstrap` is a
    number of replicates for percentile intervals.

    >>> li.relative_importance(li.lm("mpg ~ wt + hp", li.dataset("mtcars"))).tidy()["lmg"].round(3).tolist()
    [0.489, 0.338]
    """
    require_proportion("level", level)
    model, root = correlation_root(fit, "relative_importance")
    design, needs, gram, seed = fit.problem.design, _needs(fit), root.T @ root, chosen_seed(seed)
    spans, notes, extra = [[j - 1 for j in span] for span in design.term_columns], fit.problem.notes(), {}
    if bootstrap and len(spans) > _MOST_BOOTSTRAPPED_TERMS:
        raise LinealError(
            f"The bootstrap of LMG shares takes up to {_MOST_BOOTSTRAPPED_TERMS} terms. Use fewer, or bootstrap=0."
        )
    if len(spans) <= MOST_EXACT_TERMS:
        counts = ordering_counts([sum(1 << t for t in need) for need in needs])
        lmg = average_gains(all_subsets(gram, design.widths), *counts)
    else:
        orders = int(np.clip(3e9 / len(gram) ** 3, 20, 5000))
        sampled = in_batches(
            lambda rng, size: sampled_gains(gram, spans, needs, rng, size), orders, len(gram) ** 2, seed, "Orders"
        )
        weights = np.exp(sampled[:, -1] - sampled[:, -1].max())
        lmg = weights @ sampled[:, :-1] / weights.sum()
        extra["sampling_error"] = np.sqrt(weights**2 @ (sampled[:, :-1] - lmg) ** 2) / weights.sum()
        notes.append(f"LMG is estimated from {orders:,} random orders, seed={seed}.")
    if bootstrap:
        rows = OrthonormalRows.of(require_residuals(fit, "Bootstrapping", 1), fit.units)

        def shares(drawn: Array) -> Array:
            grams = rows.resampler.grams(drawn)
            failed = np.isnan(changes_in_effects(grams)[:, 0])
            raw = (
                rows.to_original.T
                @ np.where(failed[:, None, None], np.eye(len(rows.to_original)), grams)
                @ rows.to_original
            )
            centred = raw[:, 1:, 1:] - raw[:, 1:, :1] * raw[:, :1, 1:] / raw[:, :1, :1]
            return np.where(
                failed[:, None],
                np.nan,
                average_gains(all_subsets(centred, design.widths), *counts) / centred[:, -1, -1:],
            )

        replicates = without_failures(
            rows.resampler.replicates(shares, checked_replicates(bootstrap), seed, 2 ** len(spans)), notes
        )
        extra["conf_low"], extra["conf_high"] = percentile_limits(replicates, np.array([1 - level, 1 + level]) / 2)
        notes.append(
            f"{numbers.percent(level)} percentile intervals from {bootstrap:,} resamples of {fit.units.name},"
            f" seed={seed}."
        )
    own = (
        [*(j for t in need for j in spans[t]), *span, len(gram) - 1] for need, span in zip(needs, spans, strict=True)
    )
    first = [
        np.sum(triangular_factor(root[:, order])[-1 - len(span) : -1, -1] ** 2)
        for order, span in zip(own, spans, strict=True)
    ]
    total = model.deviance / root[-1, -1] ** 2
    last = [np.sum(effects**2) / total for effects in term_effects(model, design, 2)]
    products = np.linalg.solve(root[:-1, :-1], root[:-1, -1]) * gram[-1, :-1]
    columns = {"term": design.terms.labels, "lmg": lmg, **extra, "share": lmg / lmg.sum(), "first": first, "last": last}
    return Importance(fit, model, tidy_frame({**columns, "pratt": [products[span].sum() for span in spans]}), notes)
