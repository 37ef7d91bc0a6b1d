"""This module has the discrepancy of diagonally weighted least squares, for models with ordered variables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array, diagonals
from lineal.numerics.sem.discrepancy import GroupDiscrepancy, GroupPoint
from lineal.numerics.sem.path_model import Entries, PathModel


@dataclass(frozen=True)
class DiagonalDiscrepancy(GroupDiscrepancy["DiagonalPoint"]):
    """This is the sum of the squared differences between the sample's statistics and the model's, over their errors.

    Attributes:
        statistics: Each sample's thresholds or intercepts, slopes on the exogenous variables, and covariances given
            those variables, in the order of `LatentMoments.statistics`.
        errors: The statistics' standard errors, times √n.
    """

    statistics: Array
    errors: Array

    def of_samples(self, which: Array) -> Self:
        return replace(self, statistics=self.statistics[which], errors=self.errors[which])

    def at(self, theta: Array) -> "DiagonalPoint":
        return DiagonalPoint(self, theta)

    @cached_property
    def layout(self) -> Entries:
        """Return what each statistic is. A threshold is less its intercept, and a slope is a total effect."""
        return _layout(self.model)


def _layout(model: PathModel) -> Entries:
    n_thresholds = np.bincount(model.targets[model.rows["|"]], minlength=model.n_dependent)
    statistics: list[tuple[str, int, int]] = []
    for j, count in enumerate(n_thresholds.tolist()):
        slopes = [("~", j, x) for x in range(model.n_dependent, model.n_observed)]
        if count:
            statistics += [("|", j, k) for k in range(count)] + slopes
        else:
            statistics += [("~1", j, j), *slopes, ("~~", j, j)]
    first, second = np.triu_indices(model.n_dependent, 1)
    margins = Entries(*map(np.array, zip(*statistics, strict=True)))
    return margins.followed_by(Entries(np.full(len(first), "~~"), first, second))


class DiagonalPoint(GroupPoint):
    """This is the least-squares discrepancy at some parameters.

    Attributes:
        fitted: The model's values of the statistics, in which each ordered variable has unit variance.
    """

    def __init__(self, discrepancy: DiagonalDiscrepancy, theta: Array) -> None:
        model = self._model = discrepancy.model
        layout = self._layout = discrepancy.layout
        self._errors = discrepancy.errors
        self._implied = implied = model.implied(theta)
        self._values = model.values(theta)
        self._variances = np.ones((len(theta), model.n_dependent))
        self._variances[:, model.ordered] = diagonals(implied.covariance)[:, model.ordered]

        raw = np.empty(discrepancy.statistics.shape)
        for rows, matrix in ((layout.rows["~"], implied.total), (layout.rows["~~"], implied.covariance)):
            raw[:, rows] = matrix[:, layout.targets[rows], layout.sources[rows]]
        raw[:, layout.rows["~1"]] = implied.means[:, layout.targets[layout.rows["~1"]]]
        raw[:, layout.rows["|"]] = -implied.means[:, layout.targets[layout.rows["|"]]]
        raw[:, self._threshold_places(model)] += self._values[:, model.rows["|"]]

        pairs = layout.rows["~~"]
        self._divisors = np.sqrt(self._variances)[:, layout.targets]
        self._divisors[:, pairs] *= np.sqrt(self._variances)[:, layout.sources[pairs]]
        self.fitted = raw / self._divisors
        self._residuals = (discrepancy.statistics - self.fitted) / self._errors
        self.value = np.nan_to_num((self._residuals**2).sum(axis=-1), nan=np.inf, posinf=np.inf)
        self._known: tuple[Entries, Array, Array] | None = None
        self._information: tuple[Entries, Array] | None = None

    def _threshold_places(self, entries: Entries) -> Array:
        """Return the statistic that each threshold among the entries belongs to."""
        thresholds = self._layout.rows["|"]
        rows = entries.rows["|"]
        firsts = np.searchsorted(self._layout.targets[thresholds], entries.targets[rows])
        return np.asarray(thresholds[firsts + entries.sources[rows]])

    def _raw_jacobian(self, entries: Entries) -> tuple[Array, Array]:
        """Return the derivatives of the statistics before they are standardised, and of the variances."""
        layout = self._layout
        directions = entries.directions(self._implied, self._model.n_dependent)
        u = np.ascontiguousarray(directions.u.mT)
        v = np.ascontiguousarray(directions.v.mT)
        jacobian = np.zeros((*self.fitted.shape, len(entries.kinds)))

        pairs = layout.rows["~~"]
        first = layout.targets[pairs]
        second = layout.sources[pairs]
        jacobian[:, pairs] = u[:, first] * v[:, second] + u[:, second] * v[:, first]
        jacobian[:, layout.rows["~1"]] = u[:, layout.targets[layout.rows["~1"]]] * v[:, -1:]
        jacobian[:, layout.rows["|"]] = -u[:, layout.targets[layout.rows["|"]]] * v[:, -1:]
        slopes = layout.rows["~"]
        onward = self._implied.total[:, entries.sources, layout.sources[slopes, None]] * (entries.kinds == "~")
        jacobian[:, slopes] = u[:, layout.targets[slopes]] * onward
        return jacobian, 2 * u[:, :-1] * v[:, :-1]

    def _other_slopes(self, entries: Entries) -> tuple[Array, Array]:
        """Return the entries that are no thresholds, and their whitened Jacobian."""
        if self._known is not None and self._known[0] is entries:
            return self._known[1:]
        model = self._model
        layout = self._layout
        others = np.flatnonzero(entries.kinds != "|")
        moving = entries.take(others)
        jacobian, of_variances = self._raw_jacobian(moving)
        if len(model.scaled):
            # The residual variances make up whatever the total variances need to stay at 1 / scale².
            is_own_scale = (moving.kinds == "~*~") & (moving.targets == model.scaled[:, None])
            wanted = is_own_scale * -2 * self._values[:, model.rows["~*~"], None] ** -3
            of_residuals = model.scaled_residuals(self._implied.total, wanted - of_variances[:, model.scaled])
            if np.isin(model.scaled, model.sources[model.rows["~"]]).any():  # Else they reach no covariance.
                residuals = Entries(np.full(len(model.scaled), "~~"), model.scaled, model.scaled)
                jacobian += self._raw_jacobian(residuals)[0] @ of_residuals
            of_variances[:, model.scaled] = wanted

        jacobian /= (self._divisors * self._errors)[..., None]
        of_log_sds = np.zeros(of_variances.shape)
        of_log_sds[:, model.ordered] = (of_variances / (2 * self._variances[..., None]))[:, model.ordered]
        if of_log_sds.any():
            of_log_divisors = of_log_sds[:, layout.targets]
            of_log_divisors[:, layout.rows["~~"]] += of_log_sds[:, layout.sources[layout.rows["~~"]]]
            jacobian -= (self.fitted / self._errors)[..., None] * of_log_divisors
        self._known = (entries, others, jacobian)
        return others, jacobian

    def _threshold_slopes(self, entries: Entries) -> tuple[Array, Array]:
        """Return the one statistic that each threshold moves, and how fast. Most of the parameters are thresholds."""
        places = self._threshold_places(entries)
        return places, 1 / (self._divisors * self._errors)[:, places]

    def slopes(self, entries: Entries) -> Array:
        others, of_others = self._other_slopes(entries)
        places, of_thresholds = self._threshold_slopes(entries)
        jacobian = np.zeros((*self.fitted.shape, len(entries.kinds)))
        jacobian[..., others] = of_others
        jacobian[:, places, entries.rows["|"]] = of_thresholds
        return jacobian

    def gradient(self, entries: Entries) -> Array:
        others, of_others = self._other_slopes(entries)
        places, of_thresholds = self._threshold_slopes(entries)
        gradient = np.empty((len(self.fitted), len(entries.kinds)))
        gradient[:, others] = (self._residuals[:, None] @ of_others)[:, 0]
        gradient[:, entries.rows["|"]] = self._residuals[:, places] * of_thresholds
        return gradient

    def information(self, entries: Entries) -> Array:
        if self._information is not None and self._information[0] is entries:
            return self._information[1]
        others, of_others = self._other_slopes(entries)
        places, of_thresholds = self._threshold_slopes(entries)
        thresholds = entries.rows["|"]
        information = np.empty((len(self.fitted), len(entries.kinds), len(entries.kinds)))
        information[:, others[:, None], others] = of_others.mT @ of_others
        crossed = of_thresholds[..., None] * of_others[:, places]
        information[:, thresholds[:, None], others] = crossed
        information[:, others[:, None], thresholds] = crossed.mT
        information[:, thresholds[:, None], thresholds] = (places[:, None] == places) * of_thresholds[..., None] ** 2
        self._information = (entries, information)
        return information
