"""Each term's share of R²."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from lineal.analysis.inference.term_tests import term_effects
from lineal.analysis.requirements import require_residuals
from lineal.analysis.selection.standardised import correlation_root
from lineal.analysis.validation.replicates import OrthonormalRows, changes_in_effects
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Meaning
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.formula.design import Design
from lineal.formula.labels import named_term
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
from lineal.options import refuse_unused
from lineal.prose import either, paper_only, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measure = Literal["lmg", "first", "last", "pratt"]

MOST_EXACT_TERMS = 20
_MOST_BOOTSTRAPPED_TERMS = 16
_MOST_TERMS_PLOTTED = 60
_DEFAULT_LEVEL = 0.95
_MEASURES = {"lmg": "LMG", "first": "First", "last": "Last", "pratt": "Pratt"}

# As many orders are sampled as take this many operations, within the two bounds below.
_SAMPLING_OPERATIONS = 3e9
_FEWEST_ORDERS = 20
_MOST_ORDERS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """The result of `relative_importance`."""

    fit: Model
    squares: LeastSquares
    columns: Columns
    level: float
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each term.

        `lmg` sums to R², and `share` to 1. After a bootstrap, `conf_low` and `conf_high` bound `lmg`.
        """
        return tidy_frame(self.columns)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each coefficient's average over the models of each size that hold it."""
        design = self.fit.problem.design
        n_terms = len(design.widths)
        if n_terms > MOST_EXACT_TERMS:
            raise LinealError(
                f"Averages by model size need every subset, so at most {MOST_EXACT_TERMS} terms. Use fewer."
            )
        _, root = correlation_root(self.fit, "relative_importance")
        norms = column_norms(self.squares.solution.summary.root[1:, 1:])
        coef = all_subsets(root.T @ root, design.widths, coefficients=True) * norms[-1] / norms[:-1]

        masks = np.arange(len(coef))
        sizes = np.bitwise_count(masks)
        orders_leading_to, _ = _ordering_counts(design)
        is_hierarchical = orders_leading_to > 0
        averages = []
        for column, term in enumerate(np.repeat(np.arange(n_terms), design.widths)):
            has_term = ((masks >> term) & 1) == 1
            is_counted = has_term & is_hierarchical
            totals = np.bincount(sizes, np.where(is_counted, coef[:, column], 0))
            counts = np.bincount(sizes, is_counted)
            with np.errstate(invalid="ignore"):  # No model of a small size can hold an interaction.
                averages.append(totals[1:] / counts[1:])
        return pd.DataFrame(averages, design.names[1:], pd.RangeIndex(1, n_terms + 1, name="size"))

    def blocks(self) -> list[Block]:
        title = either(
            f"Relative importance, R² = {numbers.number(self.squares.r_squared)}: {self.fit.formula}",
            say("Relative importance in predicting {}", self.fit.problem.response_label),
        )
        headings = {**_MEASURES, "term": paper_only("Predictor"), "share": say("Share of R²")}
        headings["sampling_error"] = "Sampling error"
        meanings: dict[str, Meaning] = dict.fromkeys([*self.columns, "estimate"], "index")
        notes = [paper_only(say("LMG divides the R² of {}.", apa.bounded(self.squares.r_squared, 3))), *self.notes]
        return [Heading(title), tabulate(self.columns, headings, meanings=meanings, notes=notes, level=self.level)]

    def _statements(self) -> list[Statement]:
        """The one sentence has the terms' parts of R², largest first."""
        ranked = sorted(records(self.columns), key=lambda row: -row["lmg"])
        parts = [say("{} {}", row["term"], apa.bounded(row["lmg"])) for row in ranked]
        r_squared = apa.bounded(self.squares.r_squared)
        sentence = say("Averaged over orders of entry, the R² of {} divided as {}.", r_squared, series(parts))
        of_terms = [Statement("", say("LMG = {}", apa.bounded(row["lmg"])), [row["term"]]) for row in ranked]
        return [Statement(sentence), *of_terms]

    def plot(self, measure: Measure = "lmg") -> "Figure":
        """Draw a bar for each term, of its "lmg", "first", "last" or "pratt" measure."""
        from lineal.display.plots import style

        require_choice("measure", measure, _MEASURES)
        table = self.tidy().sort_values(measure).tail(_MOST_TERMS_PLOTTED)
        positions = range(len(table))
        with style.panels(size=(5.2, 1 + 0.25 * len(table))) as (figure, (axes,)):
            axes.barh(positions, table[measure], height=0.65, color=style.BLUE, alpha=0.8)
            if measure == "lmg" and "conf_low" in table:
                axes.hlines(positions, table["conf_low"], table["conf_high"], color="black", lw=1.2)
            axes.set_yticks(positions, [style.wrapped(self.columns["term"][row], 40, lines=1) for row in table.index])
            axes.set(xlabel=f"Part of R² ({_MEASURES[measure]})")
        return figure


def relative_importance(
    fit: Model, *, bootstrap: int = 0, level: float = _DEFAULT_LEVEL, seed: int | None = None
) -> Importance:
    """Divide R² among the terms by averaging over their orders of entry (Lindeman, Merenda and Gold, 1980).

    A factor enters whole, and an interaction after its parts. Beyond 20 terms, orders are sampled. `bootstrap` is a
    number of replicates for percentile intervals, whose confidence is `level`.

    >>> li.relative_importance(li.lm("mpg ~ wt + hp", li.dataset("mtcars"))).tidy()["lmg"].round(3).tolist()
    [0.489, 0.338]
    """
    require_proportion("level", level)
    if not bootstrap:
        refuse_unused("there are no intervals without bootstrap=", level=level != _DEFAULT_LEVEL)
    squares, root = correlation_root(fit, "relative_importance")
    design = fit.problem.design
    n_terms = len(design.widths)
    if bootstrap and n_terms > _MOST_BOOTSTRAPPED_TERMS:
        raise LinealError(
            f"The bootstrap of LMG shares takes up to {_MOST_BOOTSTRAPPED_TERMS} terms. Use fewer, or bootstrap=0."
        )
    seed = chosen_seed(seed)
    correlations = root.T @ root
    notes = fit.problem.notes()

    columns: dict[str, Array] = {}
    if n_terms <= MOST_EXACT_TERMS:
        columns["lmg"] = average_gains(all_subsets(correlations, design.widths), *_ordering_counts(design))
    else:
        n_orders = int(np.clip(_SAMPLING_OPERATIONS / len(correlations) ** 3, _FEWEST_ORDERS, _MOST_ORDERS))
        columns["lmg"], columns["sampling_error"] = _sampled_lmg(correlations, design, n_orders, seed)
        notes.append(say("LMG is estimated from {} random orders{}.", n_orders, apa.seed_remark(seed)))

    if bootstrap:
        replicates = without_failures(_bootstrapped_lmg(fit, bootstrap, seed), notes)
        probabilities = np.array([1 - level, 1 + level]) / 2
        columns["conf_low"], columns["conf_high"] = percentile_limits(replicates, probabilities)
        notes.append(
            f"{numbers.percent(level)} percentile intervals from {bootstrap:,} resamples of {fit.units.name}"
            + apa.seed_remark(seed)
            + "."
        )

    columns["share"] = columns["lmg"] / columns["lmg"].sum()
    columns["first"] = _gains_when_first(root, design)
    columns["last"] = _gains_when_last(root, design, squares)
    columns["pratt"] = _pratt_measures(root, correlations, design)
    names = [named_term(term, fit.problem.frame.labels) for term in design.terms.terms]
    return Importance(fit, squares, {"term": names, **columns}, level, notes)


def _lower_order_terms(design: Design) -> list[list[int]]:
    """Return, for each term, the terms that it contains, which must enter before it."""
    lower_order: list[list[int]] = [[] for _ in design.widths]
    for term in range(len(lower_order)):
        for interaction in design.terms.containing(term):
            lower_order[interaction].append(term)
    return lower_order


def _term_columns(design: Design) -> list[list[int]]:
    """Return each term's columns in the correlation matrix, which has no intercept."""
    return [[column - 1 for column in columns] for columns in design.term_columns]


def _ordering_counts(design: Design) -> tuple[Array, Array]:
    """Count, for each subset of the terms, the orders of entry that lead to it and those that go on from it."""
    masks = [sum(1 << term for term in terms) for terms in _lower_order_terms(design)]
    return ordering_counts(masks)


def _sampled_lmg(correlations: Array, design: Design, n_orders: int, seed: int) -> tuple[Array, Array]:
    """Estimate LMG by importance sampling of the orders of entry, and return it with its standard error."""
    draw = partial(sampled_gains, correlations, _term_columns(design), _lower_order_terms(design))
    sampled = in_batches(draw, n_orders, correlations.size, seed, "Orders")
    gains = sampled[:, :-1]
    log_weights = sampled[:, -1]
    weights = np.exp(log_weights - log_weights.max())
    lmg = weights @ gains / weights.sum()
    std_error = np.sqrt(weights**2 @ (gains - lmg) ** 2) / weights.sum()
    return lmg, std_error


def _bootstrapped_lmg(fit: Model, n_replicates: int, seed: int) -> Array:
    """Return a row of LMG measures for each resample. It is NaN if the resample cannot be fitted."""
    design = fit.problem.design
    counts = _ordering_counts(design)
    rows = OrthonormalRows.of(require_residuals(fit, "Bootstrapping", least_df=1), fit.units)
    identity = np.eye(len(rows.to_original))

    def lmg_of(resamples: Array) -> Array:
        grams = rows.resampler.grams(resamples)
        is_singular = np.isnan(changes_in_effects(grams)[:, 0])
        # The identity stands in for a singular resample, so that the whole batch can be solved at once.
        grams = np.where(is_singular[:, None, None], identity, grams)
        products = rows.to_original.T @ grams @ rows.to_original
        centred = products[:, 1:, 1:] - products[:, 1:, :1] * products[:, :1, 1:] / products[:, :1, :1]
        total_sum_of_squares = centred[:, -1, -1:]
        lmg = average_gains(all_subsets(centred, design.widths), *counts) / total_sum_of_squares
        return np.where(is_singular[:, None], np.nan, lmg)

    n_subsets = 2 ** len(design.widths)
    return rows.resampler.replicates(lmg_of, checked_replicates(n_replicates), seed, n_subsets)


def _gains_when_first(root: Array, design: Design) -> Array:
    """Return what each term adds to R² when only the terms that it contains come before it."""
    term_columns = _term_columns(design)
    response = len(root) - 1
    gains = []
    for columns, lower_order in zip(term_columns, _lower_order_terms(design), strict=True):
        earlier = [column for term in lower_order for column in term_columns[term]]
        effects = triangular_factor(root[:, [*earlier, *columns, response]])[:-1, -1]
        gains.append(np.sum(effects[len(earlier) :] ** 2))
    return np.array(gains)


def _gains_when_last(root: Array, design: Design, squares: LeastSquares) -> Array:
    """Return each term's type II sum of squares, as a share of the total."""
    total_sum_of_squares = squares.deviance / root[-1, -1] ** 2
    sums_of_squares = [np.sum(effects**2) for effects in term_effects(squares, design, 2)]
    return np.asarray(np.array(sums_of_squares) / total_sum_of_squares)


def _pratt_measures(root: Array, correlations: Array, design: Design) -> Array:
    """Return each term's standardised coefficients times its columns' correlations with the response, summed."""
    standardised_coef = np.linalg.solve(root[:-1, :-1], root[:-1, -1])
    products = standardised_coef * correlations[-1, :-1]
    return np.array([products[columns].sum() for columns in _term_columns(design)])
