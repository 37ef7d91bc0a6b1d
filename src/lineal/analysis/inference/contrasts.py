"""Comparisons among estimates, in families that are adjusted together."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, listing, require_choice, suggestion
from lineal.models.core.estimates import wald_columns
from lineal.models.core.grid import Grid, Settings
from lineal.models.core.predictions import estimated, keyed, setting_words
from lineal.models.core.regression import Regression
from lineal.models.core.scales import Scale
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, adjusted
from lineal.numerics.distributions.studentised_range import range_critical, range_p_value
from lineal.numerics.distributions.tails import t_critical

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_COMPARED = 300
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")
_METHODS = ADJUSTMENTS | {"tukey": "adjusted by Tukey's method"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Result):
    """The result of `tukey_hsd`, of a contrast of `emmeans`, or of differences between simple slopes."""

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
        rows = self.table.to_dict("records")
        return [row["contrast"] + (f" at {setting_words(self.grid, self.by, row)}" if self.by else "") for row in rows]

    def blocks(self) -> list[Block]:
        headings = {"contrast": "", "estimate": self.ratio.capitalize() or "Estimate"}
        table = tabulate(self.table.drop(columns="df"), headings, notes=self.notes, stars=True, missing="NA")
        return [Heading(self.title), table]

    def apa(self) -> str:
        return "\n".join(
            (
                f"{name}: not estimable."
                if np.isnan(row["estimate"])
                else (
                    f"{name}: {self.ratio or 'difference'} = {apa.value(row['estimate'])},"
                    f" {apa.interval(row['conf_low'], row['conf_high'], self.level)},"
                    f" {apa.t_test(row['statistic'], row['p_value'], row['df'])}."
                )
            )
            for name, row in zip(self._names(), self.table.to_dict("records"), strict=True)
        )

    def plot(self) -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        estimate, low, high = self.table[["estimate", "conf_low", "conf_high"]].to_numpy().T
        label = f"{self.ratio.capitalize() or 'Difference'}, with {numbers.percent(self.level)} interval"
        return interval_rows(self._names(), estimate, low, high, label, 1 if self.ratio else 0)


def contrast_weights(
    method: Any, names: Sequence[str], reference: Any = None, sign: str = "-"
) -> tuple[list[str], Array]:
    """The contrasts' names, and a row of weights for each."""
    count, identity = len(names), np.eye(len(names))
    if not 2 <= count <= MOST_COMPARED:
        raise LinealError(f"Contrasts are among 2 to {MOST_COMPARED} estimates, and there are {count}. Use by= or at=.")
    if not isinstance(method, str):
        return _custom(method, names)
    require_choice("method", method, ("pairwise", "control", "consecutive", "poly"))
    if method == "poly":
        return list(_DEGREES[: count - 1]), _whole_polynomials(count)
    if reference is not None and str(reference) not in names:
        raise LinealError(f"There is no level '{reference}'. {suggestion(str(reference), names)}")
    control = 0 if reference is None else names.index(str(reference))
    pairs = list(
        {"pairwise": itertools.combinations(range(count), 2), "consecutive": itertools.pairwise(range(count))}.get(
            method, ((control, j) for j in range(count) if j != control)
        )
    )
    first, second = np.array(pairs).T
    return [f"{names[j]} {sign} {names[i]}" for i, j in pairs], identity[second] - identity[first]


def _custom(given: Any, names: Sequence[str]) -> tuple[list[str], Array]:
    named = (
        given
        if isinstance(given, Mapping)
        else {f"contrast {i + 1}": row for i, row in enumerate(np.atleast_2d(given))}
    )
    rows = []
    for label, weights in named.items():
        if isinstance(weights, Mapping):
            if unknown := [str(key) for key in weights if str(key) not in names]:
                raise LinealError(f"'{label}' names the level '{unknown[0]}'. {suggestion(unknown[0], names)}")
            weights = [{str(key): value for key, value in weights.items()}.get(name, 0) for name in names]
        if np.shape(weights) != (len(names),) or not np.any(weights):
            raise LinealError(
                f"'{label}' needs a weight for each of {listing(names)}, not all zero. Or give them by name."
            )
        rows.append(weights)
    return list(map(str, named)), np.array(rows, float)


def _whole_polynomials(count: int) -> Array:
    """The textbook's integer weights, by the three-term recurrence in exact fractions."""
    x = [Fraction(2 * i - count + 1) for i in range(count)]
    before, current, rows = [Fraction(1)] * count, x, []
    for _ in _DEGREES[: count - 1]:
        whole = [value * math.lcm(*(each.denominator for each in current)) for value in current]
        rows.append([int(value) // math.gcd(*map(int, whole)) for value in whole])
        ratio = Fraction(sum(value**2 for value in current)) / sum(value**2 for value in before)
        before, current = current, [u * c - ratio * b for u, c, b in zip(x, current, before, strict=True)]
    return np.array(rows, float)


def family_columns(estimate: Array, error: Array, df: float, level: float, adjust: str) -> dict[str, Array]:
    """Tests and simultaneous intervals. Holm's and the FDR method have none of their own, and get Bonferroni's."""
    columns = wald_columns(estimate, error, df, level)
    count = max(int(np.isfinite(estimate).sum()), 1)
    means = math.ceil((1 + math.sqrt(1 + 8 * count)) / 2)  # The fewest that have so many pairs.
    if adjust == "tukey" and means > 2 and df > 0:
        columns["p_value"] = range_p_value(np.abs(columns["statistic"]) * math.sqrt(2), means, df)
        reach = range_critical(level, means, df) / math.sqrt(2)
    else:
        columns["p_value"] = adjusted(columns["p_value"], adjust)
        reach = t_critical(1 - (1 - level) / (1 if adjust == "none" else count), df)
    return columns | {
        "conf_low": estimate - reach * error,
        "conf_high": estimate + reach * error,
        "df": np.full(len(error), df),
    }


def adjustment_note(adjust: str, level: float, count: int) -> str:
    intervals = {"none": "", "tukey": ", simultaneous"}.get(adjust, ", simultaneous by Bonferroni's method")
    return (
        f"P-values are {_METHODS[adjust]}{f' within each family of {count}' * (adjust != 'none')}. Intervals are"
        f" {numbers.percent(level)}{intervals}."
    )


def compared(
    fit: Regression,
    grid: Grid,
    rows: Array,
    names: Sequence[str],
    by: Settings,
    method: Any,
    *,
    adjust: str | None,
    level: float,
    title: str,
    notes: list[str],
    reference: Any = None,
    scale: Scale | None = None,
) -> Comparisons:
    """`rows` holds a run of the named estimates for each setting of `by`. Each run is a family."""
    kind = method if isinstance(method, str) else "custom"
    adjust = adjust or {"pairwise": "tukey", "control": "holm", "consecutive": "holm"}.get(kind, "none")
    require_choice("adjust", adjust, _METHODS)
    if adjust == "tukey" and kind != "pairwise":
        raise LinealError("Tukey's method is for all pairwise comparisons. Use adjust='holm' for these.")
    scale = scale.ratios() if scale and kind != "poly" else Scale()
    labels, weights = contrast_weights(method, names, reference, "/" if scale.ratio else "-")
    scale = Scale() if np.abs(weights.sum(axis=1)).max() > 1e-8 else scale
    if fit.scale.name and not scale.ratio:
        notes = [f"Estimates are on the {fit.scale.name} scale.", *notes]
    runs = rows.reshape(-1, len(names), rows.shape[1])
    plain = estimated(fit, (weights @ runs).reshape(-1, rows.shape[1]), level, "comparison")
    estimates, errors = (plain[key].reshape(len(runs), -1) for key in ("estimate", "std_error"))
    families = [family_columns(*pair, fit.estimates.df, level, adjust) for pair in zip(estimates, errors, strict=True)]
    columns = scale.back({key: np.concatenate([family[key] for family in families]) for key in families[0]})
    table = keyed(
        grid,
        {name: np.repeat(values, len(labels)) for name, values in by.items()},
        {"contrast": labels * len(runs), **columns},
    )
    return Comparisons(
        title, table, grid, list(by), scale.ratio, level, [adjustment_note(adjust, level, len(labels)), *notes]
    )
