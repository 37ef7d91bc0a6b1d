"""This module holds the result of `sem`, with its tables, its printout and its diagram."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.display import numbers
from lineal.display import statements as findings
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.tidy import one_row
from lineal.models.core.capabilities import CoefficientList, OwnComparison
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import Fit
from lineal.models.sem.comparison import ComparedStructure, compare_structural
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.fit_measures import fit_measures, reported_measures
from lineal.models.sem.options import Options
from lineal.models.sem.parameter_tables import parameter_tables
from lineal.models.sem.parameters import Parameters
from lineal.models.sem.path_list import PathList
from lineal.models.sem.wording import fit_statement, fit_table, method_words, parameter_statements, scaling_notes
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import one_blas_thread
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.prose import console_only, join, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lineal.models.sem.composite import CompositeReliability
    from lineal.models.sem.modification import ModificationIndices
    from lineal.models.sem.residuals import MomentResiduals

_LEVEL = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class StructuralModel(Fit):
    """This is the result of `sem`.

    Attributes:
        estimator: The model, the sample and the estimates.
        draws: The free parameters in each bootstrap replicate, or None if there was no bootstrap.
        options: The options that it was fitted with.
    """

    estimator: Estimator[GroupPoint]
    draws: Array | None
    options: Options
    _notes: list[str]

    def __post_init__(self) -> None:
        if self.estimator.structure.syntax.definitions:
            _ = self._parameters.std_all  # This refuses a faulty definition at once, and not when the fit is printed.

    @property
    def title(self) -> str:
        return "structural equation model"

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    @property
    def r_squared(self) -> "pd.Series[float]":
        """Return the explained share of each variable that others predict or measure, by group if there are any."""
        by_group = self._r_squared_by_group
        if len(by_group) == 1:
            return by_group[""]
        return pd.concat(by_group, names=["group", None])

    @property
    def vcov(self) -> pd.DataFrame:
        """Return the covariance matrix of the free and defined parameters, under the names that `hypothesis` takes."""
        estimates = self._parameters.estimates
        return pd.DataFrame(estimates.root @ estimates.root.T, list(estimates.names), list(estimates.names))

    @property
    def scores(self) -> pd.DataFrame:
        """Return each row's most probable value of each factor, under the data's index. A dropped row's are missing."""
        from lineal.models.sem.factor_scores import factor_scores

        return factor_scores(self.estimator)

    def tidy(self, *, level: float = _LEVEL, standardized: bool = False) -> pd.DataFrame:
        """Return a row for each parameter. After a bootstrap, errors and percentile intervals are the bootstrap's.

        The `standardized` table has every variable at unit variance, with errors by the delta method.
        """
        with one_blas_thread:
            return self._parameters.tidy(level, standardized=standardized)

    def glance(self) -> pd.DataFrame:
        """Return the measures of fit. Where there is a `chisq_scaled`, the p-value is that test's."""
        return one_row(self._figures)

    def modification_indices(self) -> "ModificationIndices":
        """Estimate how far χ² would fall if each fixed or equal parameter alone were freed, largest first.

        >>> fit = li.cfa("agree =~ A1 + A2 + A3 + A4 + A5", li.dataset("bfi"))
        >>> fit.modification_indices().tidy().loc[0, ["lhs", "op", "rhs"]].tolist()
        ['A1', '~~', 'A2']
        """
        from lineal.models.sem.modification import modification_indices

        with one_blas_thread:
            return modification_indices(self.estimator)

    def residuals(self) -> "MomentResiduals":
        """Return the sample's moments, those that the model implies, and their differences.

        >>> fit = li.cfa("agree =~ A1 + A2 + A3 + A4 + A5", li.dataset("bfi"))
        >>> float(fit.residuals().tidy()["correlation"].abs().max().round(2))
        0.09
        """
        from lineal.models.sem.residuals import moment_residuals

        return moment_residuals(self.estimator)

    def reliability(self) -> "CompositeReliability":
        """Return each factor's composite reliability and its average variance extracted.

        >>> li.cfa("agree =~ A2 + A3 + A4 + A5", li.dataset("bfi")).reliability().apa("agree")
        'ω = .72, AVE = .40'
        """
        from lineal.models.sem.composite import composite_reliability

        return composite_reliability(self.estimator)

    def _statements(self) -> list[findings.Statement]:
        """There is a sentence on the fit, and one for each regression and defined parameter."""
        estimator = self.estimator
        statements = []
        if estimator.method in ("MLM", "MLR") or estimator.is_fiml:
            statements.append(findings.Statement(say("The model was fitted by {}.", method_words(estimator))))
        statements.append(fit_statement(self.reported, estimator.method))
        return statements + parameter_statements(self.tidy(), estimator.sample.labels)

    def blocks(self) -> list[Block]:
        estimator = self.estimator
        n = estimator.sample.n
        lines = [fit_statement(self.reported, estimator.method, briefly=True).sentence]
        if "aic" in self._figures:
            lines.append(f"AIC = {self._figures['aic']:.1f}, BIC = {self._figures['bic']:.1f}")
        for group, r_squared in self._r_squared_by_group.items():
            shares = [f"{name} {numbers.fixed(value, 3)}" for name, value in r_squared.items()]
            if shares:
                lines.append(f"R²{f' in {group}' if group else ''}: {', '.join(shares)}")
        method = method_words(estimator)
        return [
            Heading(console_only(f"Structural equation model, by {method}, n = {n:,}")),
            fit_table(self.reported, [say("N = {}. The model was fitted by {}.", n, method), *self._notes_on_fit]),
            *parameter_tables(self._without_predictors(), estimator.sample.labels, self._r_squared_by_group),
            Paragraph(console_only(join("\n", lines + self._notes_on_fit))),
        ]

    def plot(self, *, standardized: bool = False, group: object = None) -> "Figure":
        """Draw the path diagram, with the estimates and their stars. An arrow has every group's, or one `group`'s."""
        from lineal.models.sem.diagram import structural_diagram

        return structural_diagram(self._without_predictors(), self.estimator, standardized=standardized, group=group)

    def _offer(self, kind: object) -> object:
        if kind is Estimates:
            return self._parameters.estimates
        if kind is OwnComparison:
            return OwnComparison(compare_structural)
        if kind is ComparedStructure:
            return ComparedStructure(self.estimator, self._figures)
        if kind is CoefficientList:
            return PathList(self._without_predictors, self.reported, self._notes_on_fit, self.estimator.sample.labels)
        return None

    def _without_predictors(self, level: float = _LEVEL) -> pd.DataFrame:
        """Return the tidy table without the moments of the variables that only predict."""
        roles = self.estimator.structure.roles
        table = self.tidy(level=level)
        return table[~table["lhs"].isin(roles.exogenous + roles.random) | (table["op"] == ":=")]

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters(self.estimator, self.draws)

    @cached_property
    def _figures(self) -> dict[str, float]:
        with one_blas_thread:
            return fit_measures(self.estimator)

    @property
    def reported(self) -> dict[str, float]:
        """Return the measures of fit that are printed, in which scaled or robust ones take the place of the plain."""
        return reported_measures(self._figures, self.estimator.method)

    @property
    def _notes_on_fit(self) -> list[str]:
        """Return the notes to go under the measures of fit, which say whether those are scaled."""
        return self.notes + (scaling_notes(self.estimator.method) if self.estimator.df else [])

    @property
    def _r_squared_by_group(self) -> "dict[str, pd.Series[float]]":
        model = self.estimator.models[0]
        explained = np.unique(model.targets[model.rows["~"]])
        names = [self.estimator.structure.roles.everything[j] for j in explained]
        by_group = {}
        for group, implied in zip(self.estimator.sample.groups, self.estimator.implied, strict=True):
            shares = 1 - implied.residual.diagonal()[explained] / implied.covariance.diagonal()[explained]
            by_group[group.name] = pd.Series(shares, names, name="r_squared")
        return by_group
