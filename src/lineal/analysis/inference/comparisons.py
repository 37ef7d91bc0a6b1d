"""Comparisons among estimates, in families that are adjusted together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.analysis.inference.contrast_weights import ContrastMethod, contrast_weights
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, only_rows, records
from lineal.errors import LinealError, require_choice
from lineal.models.core.estimates import wald_columns
from lineal.models.core.scales import Scale
from lineal.models.core.wording import ratio_heading, ratio_symbol
from lineal.models.marginal.grid import Grid, Settings
from lineal.models.marginal.predicted_grid import (
    estimated,
    inestimable_note,
    keyed,
    keyed_table,
    places,
    t_heading,
    with_df_if_varying,
)
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.largest_t import LargestT
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from lineal.numerics.distributions.studentised_range import range_critical, range_p_value
from lineal.numerics.distributions.tails import t_critical
from lineal.prose import Text, console_only, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FamilyAdjustment: TypeAlias = Adjustment | Literal["tukey", "dunnett"]
_METHOD_WORDS = {**ADJUSTMENTS, "tukey": "adjusted by Tukey's method", "dunnett": "adjusted by Dunnett's method"}
_USUAL_ADJUSTMENT: dict[str, FamilyAdjustment] = {"pairwise": "tukey", "control": "holm", "consecutive": "holm"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Result):
    """The result of `tukey_hsd`, of a contrast of `emmeans`, or of differences between simple slopes.

    Attributes:
        title: The heading.
        settings: The values, on each row, of the variables that divide the comparisons into families.
        columns: The other columns of the tidy table.
        grid: The grid on which they were made.
        ratio: What to call the comparisons if they are ratios. It is empty if they are differences.
        level: The level of the intervals.
        notes: The notes under the table.
    """

    title: str
    settings: Settings
    columns: Columns
    grid: Grid
    ratio: str
    level: float
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return keyed(self.grid, self.settings, self.columns)

    @property
    def names(self) -> list[str]:
        """Each comparison's name, with its family's."""
        if not self.settings:
            return list(self.columns["contrast"])
        pairs = zip(self.columns["contrast"], places(self.grid, self.settings), strict=True)
        return [say("{} at {}", contrast, place.words) for contrast, place in pairs]

    def blocks(self) -> list[Block]:
        headings = {
            "contrast": paper_only("Contrast"),
            "estimate": ratio_heading(self.ratio) if self.ratio else either("Estimate", "Difference"),
            "statistic": t_heading(self.grid),
        }
        notes = list(self.notes)
        if "cohens_d" in self.columns:
            notes.insert(1, say("Cohen's d is in units of the SD that the model leaves unexplained."))
        table = tabulate(
            with_df_if_varying(self.columns, self.grid),
            headings,
            meanings={"estimate": "ratio" if self.ratio else "estimate"},
            notes=notes,
            level=self.level,
            stars=True,
            marks_missing=True,
        )
        return [Heading(self.title), keyed_table(self.grid, self.settings, table)]

    def figures(self, row: Mapping[str, Any]) -> Text:
        """Return one comparison in APA style."""
        return comparison_figures(row, self.level, self.ratio)

    def _statements(self) -> list[Statement]:
        rows = zip(self.names, records(self.columns), strict=True)
        return [labelled(name, self.figures(row), str(name), str(row["contrast"])) for name, row in rows]

    def plot(self) -> "Figure":
        return plot_of_intervals(self.names, self.columns, self.level, self.ratio)


def comparison_figures(row: Mapping[str, Any], level: float, ratio: str = "", name: str = "") -> Text:
    """Write a difference in APA style, or a ratio if that has a name. `name` replaces the usual word for either."""
    if np.isnan(row["estimate"]):
        return say("not estimable")
    name = name or (ratio_symbol(ratio) if ratio else "difference")
    if np.isnan(row["std_error"]):
        return say("{} = {}, with no test", name, apa.value(row["estimate"]))
    null = 1 if ratio else 0
    estimate = apa.with_interval(row["estimate"], row["conf_low"], row["conf_high"], level, null=null)
    words = say("{} = {}, {}", name, estimate, apa.t_test(row["statistic"], row["p_value"], row["df"]))
    return words + say(", d = {}", apa.fixed(row["cohens_d"], 2)) if "cohens_d" in row else words


def plot_of_intervals(names: Sequence[str], columns: Columns, level: float, ratio: str = "") -> "Figure":
    """Draw a row for each difference, or for each ratio if those have a name."""
    from lineal.display.plots.estimates import interval_rows

    estimate, low, high = (columns[key] for key in ("estimate", "conf_low", "conf_high"))
    label = f"{ratio.capitalize() or 'Difference'}, with {numbers.percent(level)} CI"
    return interval_rows(names, estimate, low, high, label, 1 if ratio else 0)


def family_columns(
    estimate: Array, error: Array, df: Array, level: float, adjust: FamilyAdjustment, spread: Array | None = None
) -> dict[str, Array]:
    """Return tests and simultaneous intervals. Holm's and the FDR method have no intervals, and get Bonferroni's.

    Dunnett's method needs the `spread`, whose product with its transpose is the covariance of the estimates.
    """
    columns = wald_columns(estimate, error, df, level)
    count = max(int(np.isfinite(error).sum()), 1)
    n_means = math.ceil((1 + math.sqrt(1 + 8 * count)) / 2)  # This is the fewest that have so many pairs.
    critical = t_critical(level, df)
    if adjust == "tukey":
        # With two means, the studentised range is the t test.
        for each_df in np.unique(df[df > 0]).tolist() if n_means > 2 else []:
            rows = df == each_df
            ranges = np.abs(columns["statistic"][rows]) * math.sqrt(2)
            columns["p_value"][rows] = range_p_value(ranges, n_means, each_df)
            critical[rows] = range_critical(level, n_means, each_df) / math.sqrt(2)
    elif adjust == "dunnett":
        assert spread is not None
        is_tested = (error > 0) & (df > 0)
        if is_tested.sum() > 1:
            directions = spread[is_tested] / error[is_tested, None]
            largest = LargestT(directions @ directions.T)
            for each_df in np.unique(df[is_tested]).tolist():
                rows = is_tested & (df == each_df)
                columns["p_value"][rows] = largest.p_value(columns["statistic"][rows], each_df)
                critical[rows] = largest.critical(level, each_df)
    elif adjust != "none":
        columns["p_value"] = adjusted(columns["p_value"], adjust)
        critical = t_critical(1 - (1 - level) / count, df)
    return {**columns, "conf_low": estimate - critical * error, "conf_high": estimate + critical * error, "df": df}


def adjustment_note(adjust: FamilyAdjustment, level: float, count: int) -> str:
    tests = say("{} are {}", either("P-values", say("The p-values")), _METHOD_WORDS[adjust])
    intervals = f"Intervals are {numbers.percent(level)}"
    if adjust == "none":
        return tests + "." + console_only(f" {intervals}.")
    how = "simultaneous" if adjust in ("tukey", "dunnett") else "simultaneous by Bonferroni's method"
    note = say("{} within each family of {}. {} {}.", tests, count, either(f"{intervals},", "Intervals are"), how)
    return note if count > 1 else console_only(note)


def _chosen_adjustment(method: ContrastMethod, adjust: FamilyAdjustment | None) -> FamilyAdjustment:
    kind = method if isinstance(method, str) else "custom"
    adjust = adjust or _USUAL_ADJUSTMENT.get(kind, "none")
    require_choice("adjust", adjust, _METHOD_WORDS)
    if adjust == "tukey" and kind != "pairwise":
        raise LinealError("Tukey's method is for all pairwise comparisons. Use adjust='holm' for these.")
    if adjust == "dunnett" and kind != "control":
        raise LinealError(
            "Dunnett's method is for comparisons with a control. Use contrast('control'), or adjust='holm'."
        )
    return adjust


def compared(
    grid: Grid,
    rows: Array,
    names: Sequence[str],
    by: Settings,
    method: ContrastMethod,
    *,
    adjust: FamilyAdjustment | None,
    level: float,
    title: str,
    notes: list[str],
    reference: object = None,
    scale: Scale | None = None,
    exists: Array | None = None,
    sd: float | None = None,
) -> Comparisons:
    """Compare rows of a grid. They hold a run of the named estimates for each setting of `by`, and each is a family.

    A comparison is left out if it involves a row that is known not to exist. Given the `sd` of the responses,
    a difference between two rows has Cohen's d.
    """
    adjust = _chosen_adjustment(method, adjust)
    is_trend = isinstance(method, str) and method == "poly"
    scale = Scale() if scale is None or is_trend else scale.of_differences()
    labels, weights = contrast_weights(method, names, reference, "/" if scale.ratio else "-")
    if np.abs(weights.sum(axis=1)).max() > 1e-8:  # Only weights that sum to zero give a ratio.
        scale = Scale()
    if grid.scale.name and not scale.ratio:
        notes = [f"Estimates are on the {grid.scale.name} scale.", *notes]

    if is_trend:
        notes = ["The trends take the levels as equally spaced.", *notes]

    runs = rows.reshape(-1, len(names), rows.shape[1])
    contrasts = weights @ runs
    plain = estimated(grid.estimates, contrasts.reshape(-1, rows.shape[1]), level)
    spreads = contrasts[:, :, :-1] @ grid.fit.estimates.root if adjust == "dunnett" else [None] * len(runs)
    by_family = (plain[key].reshape(len(runs), -1) for key in ("estimate", "std_error", "df"))
    families = [
        family_columns(estimate, error, df, level, adjust, spread)
        for estimate, error, df, spread in zip(*by_family, spreads, strict=True)
    ]
    columns: dict[str, Any] = {key: np.concatenate([family[key] for family in families]) for key in families[0]}
    if sd is not None and isinstance(method, str) and not is_trend:
        columns["cohens_d"] = columns["estimate"] / sd
    columns = {"contrast": labels * len(runs), **scale.back(columns)}
    settings: Settings = {name: np.repeat(values, len(labels)) for name, values in by.items()}

    family_size = len(labels)
    if exists is not None and not exists.all():
        is_possible = ~(~exists.reshape(len(runs), -1) @ (weights != 0).T)
        settings = only_rows(settings, is_possible.ravel())
        columns = only_rows(columns, is_possible.ravel())
        family_size = int(is_possible.sum(axis=1).max())
    doubts = inestimable_note(grid.fit.estimates, columns["estimate"], "comparison")
    notes = [adjustment_note(adjust, level, family_size), *doubts, *notes]
    return Comparisons(title, settings, columns, grid, scale.ratio, level, notes)
