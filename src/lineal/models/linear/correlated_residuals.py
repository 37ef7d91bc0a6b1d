"""The residuals of a fit with correlated errors."""

from functools import cached_property

import numpy as np

from lineal.models.core.correlated_errors import SeriesResiduals
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.residuals import FULL_LEVERAGE
from lineal.models.linear.correlation_fitting import CorrelatedFit
from lineal.numerics.arrays import Array


class CorrelatedResiduals(SeriesResiduals):
    """The covariance is φV, with V = DRD. Like the data's rows, all arrays are in the data's order."""

    def __init__(self, fit: CorrelatedFit, problem: LoadedProblem, fitted: Array, residuals: Array) -> None:
        super().__init__(fit.working, problem)
        self._correlated = fit
        self._fitted = fitted
        self._residuals = residuals
        self._series = fit.series
        self._whitening = fit.series.structure.at(fit.parameters)
        self._inverse_sds = np.exp(-fit.log_sd)

    @property
    def response(self) -> Array:
        return np.asarray(self._fitted + self._residuals)

    @property
    def eta(self) -> Array:
        return self._fitted

    @property
    def fixed_eta(self) -> Array:
        return self._fitted

    @property
    def working(self) -> Array:
        return self._residuals

    @property
    def weighted(self) -> Array:
        return self._correlated.whitened_residuals

    @cached_property
    def scores(self) -> Array:
        return np.asarray(self.precision_times(self._residuals[None])[0])

    @property
    def subjects(self) -> Array:
        return self._series.subjects

    def pairs(self, rows_apart: int) -> tuple[Array, Array]:
        return self._series.pairs(rows_apart)

    def _whitened(self, columns: Array) -> Array:
        """Return L⁻¹ times some columns, in the order of the series."""
        return self._whitening.whitened((columns * self._inverse_sds).take(self._series.order, axis=1))

    def precision_times(self, columns: Array) -> Array:
        solved = self._whitening.transposed(self._whitened(columns))
        return np.asarray(self._series.in_data_order(solved) * self._inverse_sds)

    @cached_property
    def _basis(self) -> Array:
        return self.problem.matrix.times(self.problem.design.padded(self._correlated.information.inverse)).T

    @cached_property
    def basis(self) -> tuple[Array, Array]:
        return self._basis, self.precision_times(self._basis)

    @cached_property
    def whitened_basis(self) -> Array:
        return self._series.in_data_order(self._whitened(self._basis))

    @cached_property
    def leverage(self) -> Array:
        """The leverages of the whitened rows."""
        leverage: Array = np.sum(self.whitened_basis**2, axis=0)
        leverage[leverage > FULL_LEVERAGE] = 1
        return leverage
