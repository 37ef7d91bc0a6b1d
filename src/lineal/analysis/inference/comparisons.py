"""Comparisons among estimates, in families that are adjusted together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.analysis.inference.contrast_weights import ContrastMethod, contrast_weights
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, require_choice
from lineal.models.core.estimates import wald_columns
from lineal.models.core.scales import Scale
from lineal.models.marginal.grid import Grid, Settings
from lineal.models.marginal.predicted_grid import estimated, inestimable_note, keyed, setting_words
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from lineal.numerics.distributions.studentised_range import range_critical, range_p_value
from lineal.numerics.distributions.tails import t_critical

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FamilyAdjustment: TypeAlias = Adjustment | Literal["tukey"]
_METHOD_WORDS = {**ADJUSTMENTS, "tukey": "adjusted by Tukey's method"}
_USUAL_ADJUSTMENT: dict[str, FamilyAdjustment] = {"pairwise": "tukey", "control": "holm", "consecutive": "holm"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Result):
    """The result of `tukey_hsd`, of a contrast of `emmeans`, or of differences between simple slopes.

    `by` names the variables that divide them into families. `ratio` is empty if they are differences.
    """

    title: str
    table: pd.DataFrame
    grid: Grid
    by: list[str]
    ratio: str
    level: float
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def _names(self) -> list[str]:
        if not self.by:
            return list(self.table["contrast"])
        rows = self.table.to_dict("records")
        return [f"{row['contrast']} at {setting_words(self.grid, self.by, row)}" for row in rows]

    def blocks(self) -> list[Block]:
        headings = {"contrast": "", "estimate": self.ratio.capitalize() or "Estimate"}
        table = tabulate(
            with_df_if_varying(self.table, self.grid), headings, notes=self.notes, stars=True, missing="NA"
        )
        return [Heading(self.title), table]

    def apa(self) -> str:
        lines = []
        for name, row in zip(self._names(), self.table.to_dict("records"), strict=True):
            if np.isnan(row["estimate"]):
                lines.append(f"{name}: not estimable.")
                continue
            if np.isnan(row["std_error"]):
                lines.append(f"{name}: {self.ratio or 'difference'} = {apa.value(row['estimate'])}, with no test.")
                continue
            interval = apa.interval(row["conf_low"], row["conf_high"], self.level)
            test = apa.t_test(row["statistic"], row["p_value"], row["df"])
            lines.append(f"{name}: {self.ratio or 'difference'} = {apa.value(row['estimate'])}, {interval}, {test}.")
        return "\n".join(lines)

    def plot(self) -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        estimate, low, high = self.table[["estimate", "conf_low", "conf_high"]].to_numpy().T
        label = f"{self.ratio.capitalize() or 'Difference'}, with {numbers.percent(self.level)} interval"
        return interval_rows(self._names(), estimate, low, high, label, 1 if self.ratio else 0)


def with_df_if_varying(table: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Return a table to print, which shows its df only if each contrast has its own."""
    if grid.fit.estimates.common_df is None:
        return table.assign(df=table["df"].round(1))
    return table.drop(columns="df")


def family_columns(
    estimate: Array, error: Array, df: Array, level: float, adjust: FamilyAdjustment
) -> dict[str, Array]:
    """Return tests and simultaneous intervals. Holm's and the FDR method have no intervals, and get Bonferroni's."""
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
    elif adjust != "none":
        columns["p_value"] = adjusted(columns["p_value"], adjust)
        critical = t_critical(1 - (1 - level) / count, df)
    return {**columns, "conf_low": estimate - critical * error, "conf_high": estimate + critical * error, "df": df}


def adjustment_note(adjust: FamilyAdjustment, level: float, count: int) -> str:
    tests = f"P-values are {_METHOD_WORDS[adjust]}"
    intervals = f"Intervals are {numbers.percent(level)}"
    if adjust == "none":
        return f"{tests}. {intervals}."
    how = "simultaneous" if adjust == "tukey" else "simultaneous by Bonferroni's method"
    return f"{tests} within each family of {count}. {intervals}, {how}."


def _chosen_adjustment(method: ContrastMethod, adjust: FamilyAdjustment | None) -> FamilyAdjustment:
    kind = method if isinstance(method, str) else "custom"
    adjust = adjust or _USUAL_ADJUSTMENT.get(kind, "none")
    require_choice("adjust", adjust, _METHOD_WORDS)
    if adjust == "tukey" and kind != "pairwise":
        raise LinealError("Tukey's method is for all pairwise comparisons. Use adjust='holm' for these.")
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
) -> Comparisons:
    """Compare rows of a grid. They hold a run of the named estimates for each setting of `by`, and each is a family.

    A comparison is left out if it involves a row that is known not to exist.
    """
    adjust = _chosen_adjustment(method, adjust)
    is_trend = isinstance(method, str) and method == "poly"
    scale = Scale() if scale is None or is_trend else scale.of_differences()
    labels, weights = contrast_weights(method, names, reference, "/" if scale.ratio else "-")
    if np.abs(weights.sum(axis=1)).max() > 1e-8:  # Only weights that sum to zero give a ratio.
        scale = Scale()
    if grid.scale.name and not scale.ratio:
        notes = [f"Estimates are on the {grid.scale.name} scale.", *notes]

    runs = rows.reshape(-1, len(names), rows.shape[1])
    plain = estimated(grid.fit.estimates, (weights @ runs).reshape(-1, rows.shape[1]), level)
    by_family = (plain[key].reshape(len(runs), -1) for key in ("estimate", "std_error", "df"))
    families = [
        family_columns(estimate, error, df, level, adjust) for estimate, error, df in zip(*by_family, strict=True)
    ]
    columns = scale.back({key: np.concatenate([family[key] for family in families]) for key in families[0]})
    settings = {name: np.repeat(values, len(labels)) for name, values in by.items()}
    table = keyed(grid, settings, {"contrast": labels * len(runs), **columns})
    family_size = len(labels)
    if exists is not None and not exists.all():
        is_possible = ~(~exists.reshape(len(runs), -1) @ (weights != 0).T)
        table = table[is_possible.ravel()].reset_index(drop=True)
        family_size = int(is_possible.sum(axis=1).max())
    doubts = inestimable_note(grid.fit.estimates, table["estimate"].to_numpy(), "comparison")
    notes = [adjustment_note(adjust, level, family_size), *doubts, *notes]
    return Comparisons(title, table, grid, list(by), scale.ratio, level, notes)
