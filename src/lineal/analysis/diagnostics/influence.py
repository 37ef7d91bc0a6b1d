"""What each row does to a fit, without refitting."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.requirements import (
    require_model,
    require_residuals,
)
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.errors import counted
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.distributions.tails import t_critical, t_p_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = {
    "hat": "Leverage",
    "student_resid": "Studentised",
    "cooks_d": "Cook's D",
    "dffits": "DFFITS",
    "covratio": "Cov. ratio",
}


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Result):
    """The result of `influence`. Rows of zero weight are left out."""

    model: Model
    fit: Residuals

    @cached_property
    def _sigma_without(self) -> Array:
        """The residual SD with each row left out."""
        fit = self.fit
        left = fit.fit.deviance - fit.deviance**2 / np.nan_to_num(fit.one_minus_leverage, nan=np.inf)
        left[left < -1e-9 * fit.fit.deviance] = np.nan  # A glm's one-step approximation has failed.
        sigma: Array = np.sqrt(np.maximum(left, 1e-30 * fit.fit.deviance) / (fit.fit.df_residual - 1))
        return sigma

    @cached_property
    def measures(self) -> dict[str, Array]:
        fit, sigma = self.fit, self._sigma_without
        residuals, left = fit.deviance, fit.one_minus_leverage
        deleted = studentised = residuals / (sigma * np.sqrt(left))
        if fit.fit.family is not None:  # Williams' (1987) one-step approximation
            studentised = np.copysign(np.sqrt(residuals**2 + fit.leverage * fit.pearson**2 / left), residuals)
            studentised /= 1 if fit.fit.family.name in ("binomial", "poisson") else sigma
        columns = {
            "fitted": fit.means,
            "resid": fit.usual,
            "hat": fit.leverage,
            "std_resid": fit.standardised,
            "student_resid": studentised,
            "cooks_d": fit.cooks_distances,
            "dffits": deleted * np.sqrt(fit.leverage / left),
            "covratio": (fit.fit.df_residual / (fit.fit.df_residual - 1 + deleted**2)) ** fit.fit.solution.rank / left,
        }
        return {name: values[fit.counted] for name, values in columns.items()}

    def _frame(self, values: Any, columns: Any = None) -> pd.DataFrame:
        return pd.DataFrame(values, self.fit.problem.model.index[self.fit.counted], columns, copy=False)

    def _changes(self, *, scaled: bool) -> pd.DataFrame:
        """β less β without the row: (X'WX)⁻¹ x w r / (1 − h)."""
        fit, inverse = self.fit, self.fit.fit.solution.inverse
        weights = (
            fit.deviance / fit.one_minus_leverage * (1 if fit.working_weights is None else np.sqrt(fit.working_weights))
        )
        changes = fit.problem.matrix.times(fit.whitener @ inverse.T / (row_norms(inverse) if scaled else 1))
        changes *= (weights / self._sigma_without if scaled else weights)[:, None]
        return self._frame(changes[fit.counted], [fit.problem.design.names[j] for j in fit.fit.solution.kept.tolist()])

    @property
    def dfbeta(self) -> pd.DataFrame:
        """The change in each coefficient that each row makes."""
        return self._changes(scaled=False)

    @cached_property
    def dfbetas(self) -> pd.DataFrame:
        """The same, in standard errors."""
        return self._changes(scaled=True)

    @cached_property
    def flags(self) -> pd.DataFrame:
        """Where each measure passes the cut-off that R's influence.measures uses."""
        k, df, measures, changes = (
            self.fit.fit.solution.rank,
            self.fit.fit.df_residual,
            self.measures,
            self.dfbetas.to_numpy(),
        )
        flags = {
            "dfbetas": (changes.max(axis=1) > 1) | (changes.min(axis=1) < -1),
            "dffits": ~(np.abs(measures["dffits"]) <= 3 * math.sqrt(k / df)),
            "covratio": np.abs(1 - measures["covratio"]) > 3 * k / df,
            "cooks_d": measures["cooks_d"] > special.fdtri(k, df, 0.5),
            "hat": (measures["hat"] > 3 * k / self.fit.fit.n) | (measures["hat"] == 1),
        }
        return self._frame(flags)

    def tidy(self) -> pd.DataFrame:
        return self._frame({**self.measures, "influential": self.flags.to_numpy().any(axis=1)}).copy()

    def outlier_test(self) -> pd.DataFrame:
        """The rows whose studentised residual is significant after Bonferroni's adjustment, or else the largest."""
        residuals, df = self.measures["student_resid"], self.fit.fit.df_dispersion - 1
        size, n = np.nan_to_num(np.abs(residuals)), int(np.isfinite(residuals).sum())
        rows = np.flatnonzero(size >= min(t_critical(1 - 0.05 / n, df), size.max()))
        rows = rows[np.argsort(-size[rows])]
        p_value = t_p_value(residuals[rows], df)
        columns = {"student_resid": residuals[rows], "p_value": p_value, "p_bonferroni": np.minimum(n * p_value, 1)}
        return pd.DataFrame(columns, self.fit.problem.model.index[self.fit.counted][rows])

    def blocks(self) -> list[Block]:
        def named(table: pd.DataFrame) -> pd.DataFrame:
            return table.set_axis(list(map(str, table.index))).reset_index(names="term")

        table = self.tidy()
        top = table.loc[table["influential"].to_numpy(), list(_SHOWN)].sort_values(
            "cooks_d", ascending=False, na_position="first"
        )
        title = f"{counted(len(top), 'row')} of {len(table):,} flagged{'; the largest 10' * (len(top) > 10)}:"
        headings = _SHOWN | {"p_bonferroni": "Bonferroni p"}
        notes = [
            "These measures use the classical covariance, not the fit's robust one."
        ] * self.model.estimates.is_robust
        return [
            Heading(f"Influence: {self.model.formula}"),
            tabulate(named(top.head(10)), _SHOWN, title=title, decimals=dict.fromkeys(_SHOWN, 3))
            if len(top)
            else Paragraph("No row is flagged."),
            tabulate(named(self.outlier_test().head(10)), headings, title="Outlier test:", notes=notes),
        ]

    def plot(self) -> "Figure":
        return self.model.plot(["cooks", "leverage"])


def influence(fit: Model) -> Influence:
    """Leverage, residuals, Cook's distance, DFFITS and covariance ratio; also `dfbeta(s)`, `flags` and `outlier_test`.

    >>> li.influence(li.lm("mpg ~ wt", li.dataset("mtcars"))).tidy()["cooks_d"].idxmax()
    'Chrysler Imperial'
    """
    model = require_model(fit, "influence")
    return Influence(model, require_residuals(model, "influence"))
