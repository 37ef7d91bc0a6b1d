"""This module holds the result of `sem`, with its tables, its printout and its diagram."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.display import apa, numbers
from lineal.display import statements as findings
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.tidy import one_row, tidy_frame
from lineal.models.core.capabilities import CoefficientList, OwnComparison
from lineal.models.core.estimates import Estimates, wald_columns
from lineal.models.core.fit import Fit
from lineal.models.sem.comparison import ComparedStructure, compare_structural
from lineal.models.sem.definitions import with_definitions
from lineal.models.sem.delta_method import delta_errors, delta_root
from lineal.models.sem.estimation import DiagonallyWeighted, Estimator
from lineal.models.sem.fit_measures import fit_measures, reported_measures
from lineal.models.sem.path_list import PathList
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Statement, Syntax
from lineal.models.sem.wording import fit_statement, fit_table, parameter_statements, parameter_tables
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import percentile_limits
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.prose import console_only, join, paper_string, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVEL = 0.95
_MLM_SENTENCE = "The model was fitted by maximum likelihood with robust errors and Satorra-Bentler scaling (MLM)."


@dataclass(frozen=True, eq=False, repr=False)
class StructuralModel(Fit):
    """This is the result of `sem`.

    Attributes:
        roles: Which variables are dependent, exogenous and latent.
        rows: The table of parameters, both free and fixed.
        estimator: The estimates, and the sample that they come from.
        robust: Whether the test of fit is scaled and, without a bootstrap, the errors are the sandwich's.
        draws: The free parameters in each bootstrap replicate, or None if there was no bootstrap.
    """

    roles: Roles
    rows: list[Statement]
    estimator: Estimator
    robust: bool
    draws: Array | None
    _syntax: Syntax
    _notes: list[str]

    def __post_init__(self) -> None:
        _ = self._standardised  # This refuses a faulty definition at once, and not when the fit is printed.

    @property
    def title(self) -> str:
        return "structural equation model"

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    @property
    def r_squared(self) -> "pd.Series[float]":
        """Return the share of variance that is explained, for each variable that others predict or measure."""
        model = self.estimator.model
        implied = self.estimator.implied
        explained = np.unique(model.targets[model.rows["~"]])
        shares = 1 - implied.residual.diagonal()[explained] / implied.covariance.diagonal()[explained]
        return pd.Series(shares, [self.roles.everything[j] for j in explained], name="r_squared")

    def tidy(self, *, level: float = _LEVEL) -> pd.DataFrame:
        """Return a row for each parameter. After a bootstrap, errors and percentile intervals are the bootstrap's."""
        keys: list[tuple[str, str, str, str]] = [(row.lhs, row.op, row.rhs, row.label) for row in self.rows]
        columns = self._parameter_columns(level)

        # lavaan lists the covariances that are not estimated between the table's rows and the defined parameters.
        first, second = self._unestimated_pairs()
        names = self.roles.everything
        keys += [(names[i], "~~", names[j], "") for i, j in zip(first, second, strict=True)]
        unestimated = self._unestimated_columns(first, second)
        missing = np.full(len(first), np.nan)
        for name, values in columns.items():
            columns[name] = np.insert(values, len(self.rows), unestimated.get(name, missing))

        keys += [(name, ":=", "", name) for name in self._syntax.definitions]
        lhs, op, rhs, label = map(list, zip(*keys, strict=True))
        return tidy_frame({"lhs": lhs, "op": op, "rhs": rhs, "label": label, **columns})

    def glance(self) -> pd.DataFrame:
        """Return the measures of fit. Where there is a `chisq_scaled`, the p-value is that test's."""
        return one_row(self._figures)

    def _statements(self) -> list[findings.Statement]:
        """There is a sentence on the fit, and one for each regression and defined parameter."""
        statements = [findings.Statement(_MLM_SENTENCE)] if self._is_mlm else []
        statements.append(fit_statement(reported_measures(self._figures), is_scaled=self.robust))
        return statements + parameter_statements(self.tidy(), self.estimator.sample.labels)

    def blocks(self) -> list[Block]:
        labels = self.estimator.sample.labels
        n = self.estimator.sample.n
        table = self.tidy()
        figures = reported_measures(self._figures)
        lines = [fit_statement(figures, is_scaled=self.robust, briefly=True).sentence]
        if "aic" in self._figures:
            lines.append(f"AIC = {self._figures['aic']:.1f}, BIC = {self._figures['bic']:.1f}")
        shares = [f"{name} {numbers.fixed(value, 3)}" for name, value in self.r_squared.items()]
        if shares:
            lines.append(f"R²: {', '.join(shares)}")
        notes = [say("N = {}. The model was fitted by {}.", n, self._method), *self._notes_on_fit]
        return [
            Heading(console_only(f"Structural equation model, by {self._method}, n = {n:,}")),
            fit_table(figures, notes),
            *parameter_tables(table[~table["lhs"].isin(self.roles.exogenous)], labels, self.r_squared),
            Paragraph(console_only(join("\n", lines + self._notes_on_fit))),
        ]

    def plot(self, *, standardized: bool = False) -> "Figure":
        """Draw the path diagram, with the estimates and their stars."""
        from lineal.display.plots.path_diagram import Arrow, path_diagram

        table = self.tidy()
        is_arrow = table["op"].isin(["~", "=~", "~~"]) & (table["lhs"] != table["rhs"])
        is_drawn = is_arrow & ~table["lhs"].isin(self.roles.exogenous) & (table["estimate"] != 0)
        column = "std_all" if standardized else "estimate"
        arrows = []
        for row in table[is_drawn].to_dict("records"):
            text = paper_string(apa.starred(row[column], row["p_value"], 0.01 if standardized else row["std_error"]))
            if row["op"] == "=~":
                arrows.append(Arrow(row["lhs"], row["rhs"], text))
            else:
                is_covariance = row["op"] == "~~"
                arrows.append(Arrow(row["rhs"], row["lhs"], text, is_covariance))
        labels = {name: self.estimator.sample.labels.get(name, name) for name in self.roles.everything}
        note = "Standardised estimates." if standardized else "Unstandardised estimates."
        return path_diagram(labels, arrows, latent=self.roles.latent, note=note)

    def _offer(self, kind: object) -> object:
        if kind is Estimates:
            return self._estimates
        if kind is OwnComparison:
            return OwnComparison(compare_structural)
        if kind is ComparedStructure:
            return ComparedStructure(self.estimator, self.roles.observed, self.robust, self._figures)
        if kind is CoefficientList:
            figures = reported_measures(self._figures)
            return PathList(self.tidy, figures, self._notes_on_fit, self.estimator.sample.labels)
        return None

    @cached_property
    def _figures(self) -> dict[str, float]:
        return fit_measures(self.estimator, robust=self.robust)

    @property
    def _is_mlm(self) -> bool:
        return self.robust and not isinstance(self.estimator, DiagonallyWeighted)

    @property
    def _method(self) -> str:
        if isinstance(self.estimator, DiagonallyWeighted):
            return "diagonally weighted least squares on probit latent responses"
        if self._is_mlm:
            return "maximum likelihood with Satorra-Bentler scaling (MLM)"
        return "maximum likelihood"

    @property
    def _notes_on_fit(self) -> list[str]:
        """Return the notes to go under the measures of fit, which say whether those are scaled."""
        if not self.robust or self.estimator.df == 0:
            return self.notes
        method = "MLM, Satorra-Bentler" if self._is_mlm else "WLSMV"
        return [*self.notes, f"χ² and the indices computed from it are scaled ({method})."]

    def _parameters(self, theta: Array) -> Array:
        """Return the table's parameters and then the defined ones, for each row of free parameters."""
        return with_definitions(self.estimator.model.values(theta), self.rows, self._syntax)

    @cached_property
    def _estimates(self) -> Estimates:
        """Return the free and the defined parameters, for Wald tests.

        A free parameter goes by its name in the model's syntax, such as y~x, and also by its label if it has one.
        """
        theta = self.estimator.theta
        if self.draws is None:
            root = delta_root(self._parameters, theta, self.estimator.vcov(robust=self.robust))
        else:
            replicates = self._parameters(self.draws)
            root = triangular_factor(replicates - replicates.mean(axis=0)).T / math.sqrt(len(replicates) - 1)

        position_of = {}
        for j, row in enumerate(self.rows):
            if self.estimator.model.free[j] >= 0:
                position_of[f"{row.lhs}{row.op}{row.rhs}"] = j
                if row.label:
                    position_of[row.label] = j
        for j, name in enumerate(self._syntax.definitions, len(self.rows)):
            position_of[name] = j
        positions = list(position_of.values())
        values = self._parameters(theta[None])[0]
        return Estimates(list(position_of), values[positions], root[positions], math.inf)

    @cached_property
    def _standardised(self) -> Array:
        """Return the parameters with every variable at unit variance, and covariances as residual correlations."""
        model = self.estimator.model
        implied = self.estimator.implied
        targets = model.targets
        sources = model.sources
        values = model.values(self.estimator.theta)
        with np.errstate(invalid="ignore", divide="ignore"):
            sds = np.sqrt(implied.covariance.diagonal())
            residual_sds = np.sqrt(np.abs(implied.residual.diagonal()))
            divisors = np.where(targets == sources, sds[targets] ** 2, residual_sds[targets] * residual_sds[sources])
            factors = np.select(
                [model.kinds == "~", model.kinds == "~~"],
                [sds[sources] / sds[targets], 1 / divisors],
                default=1 / sds[targets],
            )
            standardised = np.where(values == 0, 0, values * factors)
        return np.asarray(with_definitions(standardised[None], self.rows, self._syntax)[0])

    def _parameter_columns(self, level: float) -> dict[str, Array]:
        """Return the numeric columns of `tidy` for the table's parameters and the defined ones."""
        theta = self.estimator.theta
        estimate = self._parameters(theta[None])[0]
        replicates = None if self.draws is None else self._parameters(self.draws)
        if replicates is None:
            errors = delta_errors(self._parameters, theta, self.estimator.vcov(robust=self.robust))
        else:
            errors = np.std(replicates - replicates[0], axis=0, ddof=1)  # The shift makes a constant's exactly 0.

        columns = wald_columns(estimate, np.where(errors > 0, errors, np.nan), math.inf, level)
        if replicates is not None:
            shares = np.array([1 - level, 1 + level]) / 2
            columns["conf_low"], columns["conf_high"] = percentile_limits(replicates, shares)
        for limit in ("conf_low", "conf_high"):
            columns[limit] = np.where(errors == 0, estimate, columns[limit])
        columns["std_error"] = errors
        columns["std_all"] = self._standardised
        return columns

    def _unestimated_pairs(self) -> tuple[list[int], list[int]]:
        """Return the positions of ordered variables' residual variances and of exogenous variables' covariances."""
        model = self.estimator.model
        pairs = [(j, j) for j in model.ordered.tolist()]
        pairs += itertools.combinations_with_replacement(range(model.n_dependent, model.n_observed), 2)
        return [i for i, _ in pairs], [j for _, j in pairs]

    def _unestimated_columns(self, first: list[int], second: list[int]) -> dict[str, Array]:
        """Return the columns of `tidy` that apply to covariances that are not estimated."""
        implied = self.estimator.implied
        values = implied.residual[first, second]
        variances = implied.covariance.diagonal()
        return {
            "estimate": values,
            "std_error": np.zeros(len(values)),
            "conf_low": values,
            "conf_high": values,
            "std_all": values / np.sqrt(variances[first] * variances[second]),
        }
