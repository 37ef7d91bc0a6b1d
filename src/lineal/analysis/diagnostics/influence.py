"""What each row does to a fit, without refitting."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.requirements import require_model, require_residuals
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.errors import counted, require_choice
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.distributions.tails import t_critical, t_p_value
from lineal.numerics.glm.families import Family
from lineal.prose import console_only, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN: dict[str, str] = {
    "term": paper_only("Row"),
    "hat": "Leverage",
    "student_resid": either("Studentised", "Studentised residual"),
    "cooks_d": say("Cook's D"),
    "dffits": "DFFITS",
    "covratio": either("Cov. ratio", "Covariance ratio"),
}
_MOST_SHOWN = 10
_OUTLIER_ALPHA = 0.05
# These two are shares of the deviance.
_ROUNDING = 1e-9
_LEAST_DEVIANCE = 1e-30


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Result):
    """The result of `influence`. Rows of zero weight are left out."""

    model: Model
    residuals: Residuals

    @cached_property
    def _deleted_sigma(self) -> Array:
        """The residual standard deviation with each row left out."""
        residuals = self.residuals
        working = residuals.fit
        falls = residuals.deviance**2 / np.nan_to_num(residuals.one_minus_leverage, nan=np.inf)
        deviances = working.deviance - falls
        deviances[deviances < -_ROUNDING * working.deviance] = np.nan  # A glm's one-step approximation has failed.
        deviances = np.maximum(deviances, _LEAST_DEVIANCE * working.deviance)
        return np.asarray(np.sqrt(deviances / (working.df_residual - 1)))

    @cached_property
    def _labels(self) -> pd.Index:
        """The data's labels for the rows that have weight."""
        return self.residuals.problem.model.index[self.residuals.counted]

    @cached_property
    def measures(self) -> dict[str, Array]:
        """Each row's measures, under the names that `tidy` gives them."""
        residuals = self.residuals
        family = residuals.fit.family
        df = residuals.fit.df_residual
        one_minus_leverage = residuals.one_minus_leverage
        deleted = residuals.deviance / (self._deleted_sigma * np.sqrt(one_minus_leverage))
        columns = {
            "fitted": residuals.means,
            "resid": residuals.usual,
            "hat": residuals.leverage,
            "std_resid": residuals.standardised,
            "student_resid": deleted if family is None else self._likelihood_residuals(family),
            "cooks_d": residuals.cooks_distances,
            "dffits": deleted * np.sqrt(residuals.leverage / one_minus_leverage),
            "covratio": (df / (df - 1 + deleted**2)) ** residuals.fit.rank / one_minus_leverage,
        }
        return {name: values[residuals.counted] for name, values in columns.items()}

    def _likelihood_residuals(self, family: Family) -> Array:
        """Return Williams' (1987) one-step approximation to a glm's studentised residuals."""
        residuals = self.residuals
        squares = residuals.deviance**2 + residuals.leverage * residuals.pearson**2 / residuals.one_minus_leverage
        studentised: Array = np.copysign(np.sqrt(squares), residuals.deviance)
        if family.name not in ("binomial", "poisson"):
            studentised /= self._deleted_sigma
        return studentised

    def _coefficient_changes(self, *, scaled: bool) -> pd.DataFrame:
        """Return β less β without each row, which is (X'WX)⁻¹ x w r / (1 − h)."""
        residuals = self.residuals
        solution = residuals.fit.solution
        row_factors = residuals.deviance / residuals.one_minus_leverage
        if residuals.working_weights is not None:
            row_factors *= np.sqrt(residuals.working_weights)
        covariance = residuals.whitener @ solution.inverse.T
        if scaled:
            covariance /= row_norms(solution.inverse)
            row_factors /= self._deleted_sigma
        changes = residuals.problem.matrix.times(covariance)
        changes *= row_factors[:, None]
        names = [residuals.problem.design.names[column] for column in solution.kept.tolist()]
        return pd.DataFrame(changes[residuals.counted], self._labels, names, copy=False)

    @property
    def dfbeta(self) -> pd.DataFrame:
        """The change in each coefficient that each row makes."""
        return self._coefficient_changes(scaled=False)

    @cached_property
    def dfbetas(self) -> pd.DataFrame:
        """The change in each coefficient that each row makes, in standard errors."""
        return self._coefficient_changes(scaled=True)

    @cached_property
    def flags(self) -> pd.DataFrame:
        """Where each measure passes the cut-off that R's influence.measures uses."""
        working = self.residuals.fit
        rank = working.rank
        df = working.df_residual
        measures = self.measures
        changes = self.dfbetas.to_numpy()
        flags = {
            "dfbetas": (changes.max(axis=1) > 1) | (changes.min(axis=1) < -1),
            "dffits": ~(np.abs(measures["dffits"]) <= 3 * math.sqrt(rank / df)),  # An undefined value is flagged too.
            "covratio": np.abs(1 - measures["covratio"]) > 3 * rank / df,
            "cooks_d": measures["cooks_d"] > special.fdtri(rank, df, 0.5),
            "hat": (measures["hat"] > 3 * rank / working.n) | (measures["hat"] == 1),
        }
        return pd.DataFrame(flags, self._labels, copy=False)

    def tidy(self) -> pd.DataFrame:
        """Return each row's measures, and whether any of them is flagged."""
        columns = {**self.measures, "influential": self.flags.to_numpy().any(axis=1)}
        return pd.DataFrame(columns, self._labels, copy=False).copy()

    def outlier_test(self) -> pd.DataFrame:
        """Return the rows whose studentised residual is significant by Bonferroni's rule, or else the largest."""
        studentised = self.measures["student_resid"]
        df = self.residuals.fit.df_dispersion - 1
        sizes = np.nan_to_num(np.abs(studentised))
        n_tests = int(np.isfinite(studentised).sum())
        critical = t_critical(1 - _OUTLIER_ALPHA / n_tests, df)
        rows = np.flatnonzero(sizes >= min(critical, sizes.max()))
        rows = rows[np.argsort(-sizes[rows])]
        p_values = t_p_value(studentised[rows], df)
        columns = {
            "student_resid": studentised[rows],
            "p_value": p_values,
            "p_bonferroni": np.minimum(n_tests * p_values, 1),
        }
        return pd.DataFrame(columns, self._labels[rows])

    def blocks(self) -> list[Block]:
        notes = []
        if self.model.estimates.is_robust:
            notes.append("These measures use the classical covariance, not the fit's robust one.")
        headings = _SHOWN | {"p_bonferroni": say("Bonferroni p")}
        outliers = tabulate(
            _first_rows(self.outlier_test()),
            headings,
            meanings={"student_resid": "statistic", "p_bonferroni": "p"},
            title=either("Outlier test:", say("Test of outliers")),
            notes=notes,
        )
        return [Heading(console_only(f"Influence: {self.model.formula}")), self._flagged_block(), outliers]

    @cached_property
    def _flagged(self) -> pd.DataFrame:
        table = self.tidy()
        return table[table["influential"].to_numpy()].sort_values("cooks_d", ascending=False, na_position="first")

    @property
    def _count_sentence(self) -> str:
        count = len(self._flagged)
        if not count:
            return "No row is flagged."
        return f"{counted(count, 'row')} of {len(self._labels):,} {'is' if count == 1 else 'are'} flagged."

    def _flagged_block(self) -> Block:
        if self._flagged.empty:
            return Paragraph(self._count_sentence)
        note = self._count_sentence
        if len(self._flagged) > _MOST_SHOWN:
            note += f" The {_MOST_SHOWN} with the largest Cook's distance are shown."
        return tabulate(
            _first_rows(self._flagged[list(_SHOWN)[1:]]),
            _SHOWN,
            meanings=dict.fromkeys(_SHOWN, "statistic"),
            title=paper_only(say("Influential rows")),
            notes=[note],
        )

    def _statements(self) -> list[Statement]:
        statements = [Statement(self._count_sentence, self._count_sentence.removesuffix("."), ["flagged"])]
        for label, row in self._flagged.head(_MOST_SHOWN).iterrows():
            measures = [apa.fixed(row[key], 2) for key in ("cooks_d", "hat", "student_resid")]
            figures = say("Cook's D = {}, leverage = {}, studentised residual = {}", *measures)
            statements.append(labelled(f"Row {label}", figures, str(label)))
        return statements

    def plot(self, kind: Literal["index", "leverage"] = "index") -> "Figure":
        """Draw Cook's distance, the studentised residual, leverage and DFFITS against each row's "index".

        "leverage" draws the residuals against leverage instead.
        """
        from lineal.display.plots.diagnostics import index_plots

        require_choice("kind", kind, ("index", "leverage"))
        if kind == "leverage":
            return self.model.plot("leverage")
        working = self.residuals.fit
        df = working.df_residual
        limits = {
            "cooks_d": special.fdtri(working.rank, df, 0.5),
            "student_resid": t_critical(1 - _OUTLIER_ALPHA / working.n, working.df_dispersion - 1),
            "hat": 3 * working.rank / working.n,
            "dffits": 3 * math.sqrt(working.rank / df),
        }
        return index_plots({_SHOWN[key]: (self.measures[key], limit) for key, limit in limits.items()}, self._labels)


def _first_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows to print, with their labels as the first column."""
    shown = table.head(_MOST_SHOWN)
    return shown.set_axis(list(map(str, shown.index))).reset_index(names="term")


def influence(fit: Model) -> Influence:
    """Measure each row's leverage, residuals, Cook's distance, DFFITS and covariance ratio.

    The result also has `dfbeta`, `dfbetas`, `flags` and `outlier_test`.

    >>> li.influence(li.lm("mpg ~ wt", li.dataset("mtcars"))).tidy()["cooks_d"].idxmax()
    'Chrysler Imperial'
    """
    model = require_model(fit, "influence")
    return Influence(model, require_residuals(model, "influence"))
