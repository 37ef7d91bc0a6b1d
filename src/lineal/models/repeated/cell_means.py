"""The multivariate model behind a repeated-measures ANOVA, from which its means and their contrasts come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.capabilities import OwnJointTests, ResponseSpread, SumsOfSquares
from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.models.core.model import Model
from lineal.models.core.problem import Problem
from lineal.models.core.units import Units
from lineal.models.repeated.layout import Layout
from lineal.models.repeated.measurements import SUBJECT
from lineal.models.repeated.strata import Correction, Stratum, rounding_sumsq, with_intercept
from lineal.models.repeated.wording import TITLE, correction_note
from lineal.numerics.arrays import Array, column_norms, row_norms

_DEPENDENT = 1e-6  # A singular value that is this share of the largest is only rounding.


@dataclass(frozen=True, eq=False, kw_only=True)
class _CellEstimates(Estimates):
    """A contrast that is the same for all subjects in a group, as at a ceiling, has an error of exactly zero.

    Otherwise, its t would be a ratio of two rounding errors, and as often significant as any other.

    Attributes:
        rounding_root: The `root` that there would be if the residuals were as large as rounding can make them.
    """

    rounding_root: Array

    def combine(self, contrasts: Array) -> tuple[Array, Array]:
        estimate, error = super().combine(contrasts)
        rounding = row_norms(contrasts @ self.rounding_root)
        is_exact = error <= rounding
        is_zero = is_exact & (np.abs(estimate) <= rounding * np.sqrt(self.df(contrasts)))
        return np.where(is_zero, 0.0, estimate), np.where(is_exact, 0.0, error)


@dataclass(frozen=True, eq=False, repr=False)
class CellMeansModel(Model):
    """A subject's cells have any covariance, so each contrast has its own error and none assumes sphericity."""

    _layout: Layout
    _correction: Correction
    _notes: list[str]
    _call: str

    title = TITLE
    units = Units("subjects", SUBJECT)

    @property
    def notes(self) -> list[str]:
        return self._notes

    @property
    def call(self) -> str:
        return self._call

    def refit(self, problem: Problem) -> Self:
        raise LinealError(f"A {TITLE} cannot be refitted to changed rows. Call repeated_anova anew.")

    @cached_property
    def _squares(self) -> SumsOfSquares:
        return self._layout.regression(centred=False)

    @cached_property
    def _lengths(self) -> Array:
        """The regression is of orthonormal contrasts, whose coefficients are the design's times these lengths."""
        return column_norms(self._layout.within_matrix)

    @cached_property
    def _places(self) -> Array:
        """Each coefficient's place in the flattened table of between-subject columns by within-subject columns."""
        between = with_intercept(self._layout.between)
        within = with_intercept(self._layout.within)
        repeated = self._layout.within.codings
        places = []
        for term in with_intercept(self.problem.design):
            rows = between[tuple(node for node in term if node not in repeated)]
            columns = within[tuple(node for node in term if node in repeated)]
            # The between-subject variables come first in a term, and so vary fastest.
            places += [row * len(self._lengths) + column for column in columns for row in rows]
        return np.array(places)

    @cached_property
    def estimates(self) -> Estimates:
        """The covariance is the Kronecker product of (X'X)⁻¹ and that of a subject's contrasts."""
        solution = self._squares.solution
        df = self._squares.df_residual
        coef = (solution.coef / self._lengths).ravel()
        root = np.kron(solution.inverse, (solution.residual_root / self._lengths).T / math.sqrt(df))
        rounding = np.kron(solution.inverse, np.diag(math.sqrt(rounding_sumsq(self._layout) / df) / self._lengths))
        places = self._places
        return _CellEstimates(self.problem.design.names, coef[places], root[places], df, rounding_root=rounding[places])

    def _offer(self, kind: object) -> object:
        if kind is ResponseSpread:  # Orthonormal contrasts have the same mean variance as the cells.
            return ResponseSpread(math.sqrt(self._squares.solution.rss.mean() / self._squares.df_residual))
        if kind is OwnJointTests:
            return OwnJointTests(self._stratum_test, self._test_notes)
        return super()._offer(kind)

    def _test_notes(self, tests: Sequence[JointTest]) -> list[str]:
        pooled = ", pooled over the groups" if self._layout.roles.between else ""
        notes = [f"Each test has its own error term{pooled}."]
        if any(not math.isclose(test.df_residual, self._squares.df_residual) for test in tests):
            notes.append(correction_note(self._correction))
        return notes

    def _stratum_test(self, contrasts: Array) -> JointTest:
        """Test some contrasts as the ANOVA would. They must be those of a hypothesis L B M = 0."""
        solution = self._squares.solution
        flat = np.zeros(contrasts.shape)
        flat[:, self._places] = contrasts
        on_effects = solution.inverse.T @ (flat.reshape(len(flat), solution.rank, -1) / self._lengths)
        between = _column_space(np.hstack(list(on_effects)))
        within = _column_space(np.vstack(list(on_effects)).T)
        if between.shape[1] * within.shape[1] != _column_space(on_effects.reshape(len(flat), -1)).shape[1]:
            raise LinealError("These means do not form an effect with one error term. Compare them with contrast().")
        stratum = Stratum.of(self._layout, self._squares, within, self._correction)
        return stratum.test(between.T @ solution.effects @ within)


def _column_space(matrix: Array) -> Array:
    basis, values, _ = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(basis[:, values > _DEPENDENT * values[0]])
