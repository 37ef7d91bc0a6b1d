"""What is computed on each bootstrap replicate: in closed form for least squares, and otherwise by refitting."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from lineal.analysis.validation.replicates import OrthonormalRows, changes_in_effects
from lineal.data.columns import Numeric
from lineal.errors import LinealError, warnings_held
from lineal.formula.design import response_column
from lineal.models.core.model import Model
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.residuals import Residuals
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array

StatisticName: TypeAlias = Literal["coef", "r_squared", "oob_r_squared", "oob_cor_squared"]
OUT_OF_BAG = ("oob_r_squared", "oob_cor_squared")


def modified_residuals(rows: Residuals) -> Array:
    """Return residuals made to have the errors' variance and no mean (Davison and Hinkley, 1997, section 6.2)."""
    residuals = (rows.pearson / np.sqrt(rows.one_minus_leverage))[rows.counted]
    residuals = residuals[np.isfinite(residuals)]
    return np.asarray(residuals - residuals.mean())


class ClosedForm:
    """A named statistic of a least-squares fit, from each replicate's Gram matrix of [Q e]."""

    def __init__(self, rows: Residuals, units: Units, statistic: StatisticName) -> None:
        self._solution = rows.fit.solution
        self._has_intercept = rows.problem.design.terms.intercept
        self._statistic = statistic
        self._rows = OrthonormalRows.of(rows, units)
        if statistic == "oob_cor_squared" and not self._has_intercept:
            raise LinealError("A correlation is about the mean, so it needs a model with an intercept. Add one.")

    def of_counts(self, counts: Array) -> Array:
        """Return the statistic when each unit is drawn so many times."""
        resampler = self._rows.resampler
        grams = resampler.grams(counts)
        judged_on = resampler.grams((counts == 0).astype(float)) if self._statistic in OUT_OF_BAG else grams
        return self._value(changes_in_effects(grams), judged_on)

    def of_errors(self, errors: Array) -> Array:
        """Return the statistic when these errors are added to the fitted values."""
        effects = np.dot(errors, self._rows.resampler.columns[:-1].T)
        grams = np.tile(np.eye(self._solution.rank + 1), (len(errors), 1, 1))
        grams[:, -1, :-1] = effects
        grams[:, :-1, -1] = effects
        grams[:, -1, -1] = np.einsum("ij,ij->i", errors, errors)
        return self._value(effects, grams)

    @np.errstate(divide="ignore", invalid="ignore")
    def _value(self, changes: Array, grams: Array) -> Array:
        solution = self._solution
        if self._statistic == "coef":
            return np.asarray(solution.coef[solution.kept, 0] + changes @ solution.inverse.T)
        # Each of these is a combination of the columns of [Q e], of which the first is constant.
        residuals = np.column_stack([-changes, np.ones(len(changes))])
        response = np.broadcast_to(self._rows.to_original[:, -1], residuals.shape)
        centred = grams
        if self._has_intercept:
            centred = grams - grams[:, :, :1] * grams[:, :1, :] / grams[:, :1, :1]
        total = _products(response, centred, response)
        if self._statistic == "oob_cor_squared":
            fitted = response - residuals
            return np.asarray(_products(response, centred, fitted) ** 2 / total / _products(fitted, centred, fitted))
        return np.asarray(1 - _products(residuals, grams, residuals) / total)


def _products(left: Array, grams: Array, right: Array) -> Array:
    """Return a column with each replicate's sum of products of two combinations."""
    return np.asarray(np.einsum("bi,bij,bj->b", left, grams, right)[:, None])


class Refitted:
    """Any function of a fit, refitted to each replicate with the original's columns and transforms."""

    def __init__(self, fit: Model, counted_rows: Array, function: Callable[[Model], Array], size: int) -> None:
        """`counted_rows` are those that have weight, and `size` is the length of the function's value."""
        self._fit = fit
        self._problem = fit.problem.loaded()
        self._counted_rows = counted_rows
        self._function = function
        self._size = size

    def of_counts(self, counts: Array) -> Array:
        """Return the statistic when each unit is drawn so many times."""
        resample = self._fit.units.resampled
        return np.array([self._value(resample(self._problem, self._counted_rows, row)) for row in counts.astype(int)])

    def of_errors(self, errors: Array) -> Array:
        """Return the statistic when these errors are added to the fitted values."""
        rows = self._fit.capability(Residuals)
        assert rows is not None
        if rows.working_weights is not None:
            errors = errors / np.sqrt(rows.working_weights[rows.counted])
        problem = self._problem.taking(self._counted_rows)
        response, _ = response_column(problem.model)
        values = []
        for simulated in rows.means[rows.counted] + errors:
            y = np.zeros(problem.frame.n_rows)
            y[problem.model.positions] = simulated
            model = replace(problem.model, variables={**problem.model.variables, response: Numeric(y)})
            values.append(self._value(problem.with_model(model)))
        return np.array(values)

    def _value(self, problem: LoadedProblem) -> Array:
        """A replicate that cannot be fitted as the original was gives NaN."""
        failed = np.full(self._size, np.nan)
        try:
            with warnings_held():
                refit = self._fit.refit(problem)
                if refit.estimates.rank != self._fit.estimates.rank or not refit.estimates.converged:
                    return failed
                return self._function(refit).reshape(self._size)
        except LinealError:
            return failed
