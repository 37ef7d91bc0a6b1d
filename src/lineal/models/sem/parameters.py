"""This module makes the table of a fitted structural model's parameters, with their errors."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lineal.display.tidy import tidy_frame
from lineal.models.core.estimates import Estimates, wald_columns
from lineal.models.sem.definitions import with_definitions
from lineal.models.sem.delta_method import delta_errors, delta_root
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.syntax import Statement
from lineal.numerics.arrays import Array, diagonals
from lineal.numerics.distributions.resampling import percentile_limits
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.numerics.sem.path_model import Entries, Implied

_BATCH_CELLS = 1_000_000
_LEAST_STANDARDISED_ERROR = 1e-9  # Rounding gives a smaller one to a constant, such as a standardised variance of 1.


def parameter_name(term: str, group: int) -> str:
    """Return lavaan's name for a parameter such as y~x in the group at this position."""
    return f"{term}.g{group + 1}" if group else term


@np.errstate(invalid="ignore", divide="ignore")
def standardised(entries: Entries, values: Array, implied: Implied, first: int = 0) -> Array:
    """Rescale parameters to unit variances of the variables from `first` on. A covariance becomes a correlation."""
    sds = np.sqrt(diagonals(implied.covariance))
    residual_sds = np.sqrt(np.abs(diagonals(implied.residual)))
    sds[..., :first] = residual_sds[..., :first] = 1
    targets = entries.targets
    sources = np.where(entries.kinds == "|", targets, entries.sources)
    of_covariances = np.where(
        targets == sources, sds[..., targets] ** 2, residual_sds[..., targets] * residual_sds[..., sources]
    )
    factors = np.select(
        [entries.kinds == "~", entries.kinds == "~~", entries.kinds == "~*~"],
        [sds[..., sources] / sds[..., targets], 1 / of_covariances, 1 if first else 1 / values],
        default=1 / sds[..., targets],
    )
    return np.where(values == 0, 0, values * factors)


@dataclass(frozen=True, eq=False)
class Parameters:
    """These are the table's rows for one group after another, and then the defined parameters.

    `draws` has the free parameters in each bootstrap replicate, or is None if there was no bootstrap.
    """

    estimator: Estimator[GroupPoint]
    draws: Array | None

    def _defined(self, values: Array) -> Array:
        structure = self.estimator.structure
        return with_definitions(values, structure.rows, structure.syntax)

    def values(self, theta: Array) -> Array:
        """Return the parameters for each row of free parameters."""
        return self._defined(self.estimator.structure.values(theta))

    def standardised(self, theta: Array, first: int = 0) -> Array:
        """Return the same with the variables from `first` on at unit variance in each group."""
        models = self.estimator.models
        batches = []
        for span in spans(max(1, len(theta)), max(1, _BATCH_CELLS // (len(models) * models[0].size ** 2))):
            parts = zip(models, self.estimator.implied_at(theta[span]), strict=True)
            batches.append(np.hstack([standardised(each, each.values(theta[span]), at, first) for each, at in parts]))
        return self._defined(np.vstack(batches))

    @cached_property
    def std_all(self) -> Array:
        return np.asarray(self.standardised(self.estimator.theta[None])[0])

    @cached_property
    def estimates(self) -> Estimates:
        """Return the free and the defined parameters, for Wald tests.

        A free parameter goes by its name in the model's syntax, such as y~x, and also by its label if it has one.
        """
        structure = self.estimator.structure
        theta = self.estimator.theta
        if self.draws is None:
            root = delta_root(self.values, theta, self.estimator.vcov)
        else:
            replicates = self.values(self.draws)
            root = triangular_factor(replicates - replicates.mean(axis=0)).T / math.sqrt(len(replicates) - 1)

        position_of = {}
        for j, row in enumerate(structure.rows):
            if structure.free[j] >= 0:
                position_of[parameter_name(f"{row.lhs}{row.op}{row.rhs}", row.group)] = j
                if row.label:
                    position_of[row.label] = j
        for j, name in enumerate(structure.syntax.definitions, len(structure.rows)):
            position_of[name] = j
        positions = list(position_of.values())
        return Estimates(list(position_of), self.values(theta[None])[0, positions], root[positions], math.inf)

    @cached_property
    def _theta_covariance(self) -> Array:
        return self.estimator.vcov if self.draws is None else np.atleast_2d(np.cov(self.draws.T))

    def _errors(self, function: Callable[[Array], Array], *, standardized: bool) -> Array:
        structure = self.estimator.structure
        if standardized or structure.syntax.definitions:
            return delta_errors(function, self.estimator.theta, self.estimator.vcov)
        errors: Array = np.sqrt(np.append(self.estimator.vcov.diagonal(), 0))
        return errors[structure.free]

    def _columns(self, level: float, *, standardized: bool) -> dict[str, Array]:
        function = self.standardised if standardized else self.values
        theta = self.estimator.theta[None]
        estimate = function(theta)[0]
        replicates = None if self.draws is None or standardized else function(self.draws)
        if replicates is not None:
            errors = np.std(replicates - replicates[0], axis=0, ddof=1)  # The shift makes a constant's exactly 0.
        elif self.draws is not None:
            errors = delta_errors(function, theta[0], self._theta_covariance)
        else:
            errors = self._errors(function, standardized=standardized)
        if standardized:
            errors[errors < _LEAST_STANDARDISED_ERROR] = 0

        columns = _tested(estimate, errors, level)
        if replicates is not None:
            shares = np.array([1 - level, 1 + level]) / 2
            limits = percentile_limits(replicates, shares)
            columns["conf_low"], columns["conf_high"] = np.where(errors == 0, estimate, limits)
        if not standardized:
            columns["std_all"] = self.std_all
            columns["std_lv"] = self.standardised(theta, self.estimator.models[0].n_observed)[0]
        return columns

    def tidy(self, level: float, *, standardized: bool) -> pd.DataFrame:
        """Return the table. As in lavaan, each group's rows are followed by its covariances that are not estimated."""
        structure = self.estimator.structure
        groups = self.estimator.sample.groups
        own_columns = self._columns(level, standardized=standardized)
        n_own = len(own_columns["estimate"])
        names = structure.roles.everything
        first, second = self._unestimated_pairs()

        keys: list[tuple[str, ...]] = []
        order: list[int] = []
        for g, (group, table) in enumerate(zip(groups, structure.tables, strict=True)):
            shown = [j for j, row in enumerate(table) if len(groups) > 1 or not _is_default_scale(row)]
            keys += [(group.name, table[j].lhs, table[j].op, table[j].rhs, table[j].label) for j in shown]
            keys += [(group.name, names[i], "~~", names[j], "") for i, j in zip(first, second, strict=True)]
            order += [g * len(table) + j for j in shown]
            order += range(n_own + g * len(first), n_own + (g + 1) * len(first))
        keys += [("", name, ":=", "", name) for name in structure.syntax.definitions]
        order += range(len(structure.rows), n_own)

        unestimated = self._unestimated_columns(first, second, level, standardized=standardized)
        missing = np.full(len(first) * len(groups), np.nan)
        columns: dict[str, Any] = dict(
            zip(("group", "lhs", "op", "rhs", "label"), zip(*keys, strict=True), strict=True)
        )
        if len(groups) == 1:
            del columns["group"]
        for name, values in own_columns.items():
            columns[name] = np.append(values, unestimated.get(name, missing))[order]
        return tidy_frame(columns)

    def _unestimated_pairs(self) -> tuple[list[int], list[int]]:
        """Return the positions of ordered variables' residual variances and of exogenous variables' covariances."""
        model = self.estimator.models[0]
        pairs = [(j, j) for j in sorted(model.scaled.tolist())]
        pairs += itertools.combinations_with_replacement(range(model.n_dependent, model.n_observed), 2)
        return [i for i, _ in pairs], [j for _, j in pairs]

    def _unestimated_columns(
        self, first: list[int], second: list[int], level: float, *, standardized: bool
    ) -> dict[str, Array]:
        """Return the columns of `tidy` that apply to covariances that are not estimated."""
        raw = np.ravel([implied.residual[first, second] for implied in self.estimator.implied])
        variances = np.array([implied.covariance.diagonal() for implied in self.estimator.implied])
        std_all = raw / np.sqrt(variances[:, first] * variances[:, second]).ravel()
        values = std_all if standardized else raw
        columns = dict.fromkeys(("estimate", "conf_low", "conf_high"), values)
        columns |= {"std_error": np.zeros(len(raw)), "std_all": std_all, "std_lv": raw}
        scaled = sorted(self.estimator.models[0].scaled.tolist())
        if not (standardized and scaled):
            return columns

        # A standardised residual variance is the share that is not explained, which has an error.
        def shares(theta: Array) -> Array:
            parts = [diagonals(at.residual) / diagonals(at.covariance) for at in self.estimator.implied_at(theta)]
            return np.hstack([each[:, scaled] for each in parts])

        is_share = np.tile(np.arange(len(first)) < len(scaled), len(self.estimator.models))
        errors = np.zeros(len(raw))
        errors[is_share] = delta_errors(shares, self.estimator.theta, self._theta_covariance)
        errors[errors < _LEAST_STANDARDISED_ERROR] = 0
        return columns | _tested(values, errors, level)


def _tested(estimate: Array, errors: Array, level: float) -> dict[str, Array]:
    """Return the columns of Wald tests. A value with no error has no test, and is its own limits."""
    columns = wald_columns(estimate, np.where(errors > 0, errors, np.nan), math.inf, level)
    for limit in ("conf_low", "conf_high"):
        columns[limit] = np.where(errors == 0, estimate, columns[limit])
    return columns | {"std_error": errors}


def _is_default_scale(row: Statement) -> bool:
    return row.op == "~*~" and not row.line
