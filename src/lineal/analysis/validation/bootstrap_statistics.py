"""What is computed on each bootstrap replicate: in closed form for a linear fit, otherwise by refitting."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.analysis.validation.replicates import Orthonormal, changes, cluster_codes
from lineal.data.columns import Numeric
from lineal.errors import LinealError, warnings_held
from lineal.formula.design import response_column
from lineal.models.core.regression import Regression
from lineal.numerics.arrays import Array


def shrunk_residuals(fit: Regression) -> Array:
    """Residuals made to have the errors' variance and no mean (Davison and Hinkley, 1997, section 6.2)."""
    residuals = (fit.pearson_residuals / np.sqrt(fit.unexplained))[fit.counted]
    residuals = residuals[np.isfinite(residuals)]
    return np.asarray(residuals - residuals.mean())


class ClosedForm:
    """The coefficients, "r_squared" or "oob_r_squared" from Gram matrices of [Q e]."""

    def __init__(self, fit: Regression, statistic: str, *, by_cluster: bool) -> None:
        self.fit, self.statistic, self.rows = fit, statistic, Orthonormal.of(fit, by_cluster=by_cluster)
        self.resampler = self.rows.resampler

    def of_counts(self, counts: Array) -> Array:
        grams = self.resampler.grams(counts)
        judged = self.resampler.grams((counts == 0).astype(float)) if self.statistic == "oob_r_squared" else grams
        return self._value(changes(grams), judged)

    def of_errors(self, errors: Array) -> Array:
        effects, rank = np.dot(errors, self.resampler.columns[:-1].T), self.fit.solution.rank
        grams = np.tile(np.eye(rank + 1), (len(errors), 1, 1))
        grams[:, -1, :-1], grams[:, :-1, -1], grams[:, -1, -1] = effects, effects, np.einsum("ij,ij->i", errors, errors)
        return self._value(effects, grams)

    def _value(self, change: Array, grams: Array) -> Array:
        solution = self.fit.solution
        if self.statistic == "coef":
            return np.asarray(solution.coef[solution.kept, 0] + change @ solution.inverse.T)
        residual, y = np.column_stack([-change, np.ones(len(change))]), self.rows.back[:, -1]
        with np.errstate(divide="ignore", invalid="ignore"):
            about_mean = (grams[:, 0] @ y) ** 2 / grams[:, 0, 0] if self.fit.problem.design.terms.intercept else 0
            return np.asarray(1 - np.einsum("bi,bij,bj->b", residual, grams, residual) / (grams @ y @ y - about_mean))[
                :, None
            ]


class Refitted:
    """A function of the fit on each replicate, which keeps the original's columns and transforms."""

    def __init__(self, fit: Regression, function: Callable[[Any], Any], size: int, *, by_cluster: bool) -> None:
        self.fit, self.function, self.size = fit, function, size
        self.clusters = cluster_codes(fit) if by_cluster else None
        self.positions = fit.problem.model.positions[fit.counted]

    def of_counts(self, counts: Array) -> Array:
        times = (counts if self.clusters is None else counts[:, self.clusters]).astype(int)
        return np.array(
            [self._value(replace(self.fit.problem.model, rows=self.positions.repeat(row))) for row in times]
        )

    def of_errors(self, errors: Array) -> Array:
        fit, model, values = self.fit, self.fit.problem.model, []
        weights = 1 if fit.working_weights is None else fit.working_weights[fit.counted]
        for row in errors:
            y = np.zeros(model.frame.n_rows)
            y[self.positions] = fit.means[fit.counted] + row / np.sqrt(weights)
            values.append(
                self._value(
                    replace(
                        model, variables={**model.variables, response_column(model)[0]: Numeric(y)}, rows=self.positions
                    )
                )
            )
        return np.array(values)

    def _value(self, model: Any) -> Array:
        try:
            with warnings_held():
                refit = self.fit.refit(replace(self.fit.problem, model=model))
                if refit.solution.rank == self.fit.solution.rank and getattr(refit, "converged", True):
                    return np.ravel(np.asarray(self.function(refit), float)).reshape(self.size)
        except LinealError:
            pass
        return np.full(self.size, np.nan)
