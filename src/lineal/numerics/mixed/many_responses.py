"""This module fits a linear mixed model with one grouping to many responses at once.

A small fit spends its time in Python's calls, which a batch shares. Newton's steps are taken in the elements of the
covariance G itself, with the exact Hessian. So only a minimum inside the cone of covariances can be found, and any
other response is left to the general search. The notation is that of `deviance.py`, with a first axis of responses.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import Array, diagonals
from lineal.numerics.mixed.deviance import Criterion

_MOST_GROUPS = 100  # With more, the general search's compiled kernels are as quick.
_MOST_STEPS = 12
_SETTLED = 1e-11
_MOST_SHRINKAGE = 0.8  # A step takes at most this share from the variance in any direction.
_LEAST_START = 0.2  # No SD starts below this share of the resolution.
_LEAST_PIVOT = 1e-3  # Below this, the general search's care for rounding is needed.


class InteriorMinimum(NamedTuple):
    """One response's fit.

    Attributes:
        lower: The Cholesky factor of [Q e]'V⁻¹[Q e].
        whitener: The transpose of its inverse.
        slopes: For each parameter, minus the derivative of the orthonormal columns' cross-products.
        hessian: The deviance's second derivatives in those parameters.
    """

    lower: Array
    whitener: Array
    slopes: Array
    hessian: Array


def suits_a_batch(criterion: Criterion) -> bool:
    """Say whether there is one grouping, of few enough groups."""
    grouping, *others = criterion.structure.groupings
    return not others and grouping.n_groups <= _MOST_GROUPS


def interior_minima(criterion: Criterion, on_residuals: Array, root: Array) -> list[InteriorMinimum | None]:
    """Minimise the deviance of each response from one start. A response that needs the general search gets None.

    `on_residuals` is Z'We for each response, as responses × groups × k. It stands in for the criterion's own.
    """
    (grouping,) = criterion.structure.groupings
    (resolution,) = criterion.resolutions
    count = len(on_residuals)
    on_columns = np.repeat(criterion.structure.split(criterion.on_columns)[0][None], count, axis=0)
    on_columns[..., -1] = on_residuals
    identity = np.eye(grouping.width)
    rows, columns = grouping.free
    half = identity[rows, :, None] * identity[columns, None, :]
    directions = resolution**2 * (half + half.mT)

    minima: list[InteriorMinimum | None] = [None] * count
    active = np.arange(count)
    covariances = np.repeat([root @ root.T + (_LEAST_START * resolution) ** 2 * identity], count, axis=0)
    try:
        for _ in range(_MOST_STEPS):
            points = _Points(criterion, on_columns[active], np.linalg.cholesky(covariances), directions)
            steps, is_settled = points.newton_steps()
            for j in np.flatnonzero(is_settled & (diagonals(points.lower).min(axis=1) > _LEAST_PIVOT)):
                minima[active[j]] = InteriorMinimum(
                    points.lower[j], points.whitener[j], points.slopes[j], points.hessian[j]
                )
            covariances = (covariances + points.within_cone(np.tensordot(steps, directions, 1)))[~is_settled]
            active = active[~is_settled]
            if not len(active):
                break
    except np.linalg.LinAlgError:  # Some response is degenerate, and the general search will say how.
        pass
    return minima


@dataclass(eq=False)
class _Points:
    """The derivatives of each response's deviance at its own root, along some changes E to the covariance."""

    criterion: Criterion
    on_columns: Array
    roots: Array
    directions: Array

    def __post_init__(self) -> None:
        (products,) = self.criterion.products.blocks
        roots = self.roots[:, None]
        conditional = roots @ np.linalg.solve(roots.mT @ products @ roots + np.eye(roots.shape[-1]), roots.mT)
        effects = conditional @ self.on_columns
        explained = _stacked(self.on_columns).mT @ _stacked(effects)
        self.lower = np.linalg.cholesky(np.eye(explained.shape[-1]) - explained)
        self.whitener = np.linalg.inv(self.lower).mT
        self.scores = (self.on_columns - products @ effects) @ self.whitener[:, None]
        self.precisions = products - products @ conditional @ products  # These are the blocks of Z'V⁻¹Z.

    @cached_property
    def slopes(self) -> Array:
        """The sum over the groups of C'EC, where C is a group's scores."""
        count, n_groups, width, n_columns = self.scores.shape
        flat = self.scores.reshape(count, n_groups, -1)
        products = (flat.mT @ flat).reshape(count, width, n_columns, width, n_columns)
        return np.asarray(np.einsum("eab,saibj->seij", self.directions, products))

    def _traces(self, blocks: Array) -> Array:
        """Return the sum over the groups of tr(EHFB), for each two directions, the precisions H and some blocks B."""
        count, n_groups, width, _ = blocks.shape
        sums = self.precisions.reshape(count, n_groups, -1).mT @ blocks.reshape(count, n_groups, -1)
        inner = np.einsum("fcd,sbcda->sfab", self.directions, sums.reshape(count, *[width] * 4))
        return np.asarray(np.einsum("eab,sfab->sef", self.directions, inner))

    @cached_property
    def _average_information(self) -> Array:
        last = self.scores[..., -1:]
        with_response = self.slopes[..., -1]
        return np.asarray(self.criterion.df * (self._traces(last * last.mT) - with_response @ with_response.mT))

    @cached_property
    def hessian(self) -> Array:
        """With σ profiled out, this is twice the average information, less tr(PVᵢPVⱼ), plus a term of rank 1."""
        expected = self._traces(self.precisions)
        if self.criterion.is_restricted:
            fixed = self.scores[..., :-1]
            slopes = self.slopes[..., :-1, :-1].reshape(*self.slopes.shape[:2], -1)
            expected += slopes @ slopes.mT - 2 * self._traces(fixed @ fixed.mT)
        of_square = self.slopes[..., -1, -1:]
        return np.asarray(2 * self._average_information - expected + self.criterion.df * of_square @ of_square.mT)

    @property
    def _gradient(self) -> Array:
        gradient = np.einsum("eab,sgab->se", self.directions, self.precisions)
        if self.criterion.is_restricted:
            gradient -= np.einsum("seii->se", self.slopes[..., :-1, :-1])
        return np.asarray(gradient - self.criterion.df * self.slopes[..., -1, -1])

    def newton_steps(self) -> tuple[Array, Array]:
        """Return the steps, and whether each point is a minimum. Far from one, the average information is safer."""
        gradient = self._gradient[..., None]
        steps = -np.linalg.solve(self._average_information, gradient)
        is_near = (np.linalg.eigvalsh(self.hessian)[:, 0] > 0) & (np.abs(gradient.mT @ steps)[:, 0, 0] < 1)
        steps[is_near] = -np.linalg.solve(self.hessian[is_near], gradient[is_near])
        promise = -(gradient.mT @ steps)[:, 0, 0] / 2
        return steps[..., 0], is_near & (promise <= _SETTLED)

    def within_cone(self, changes: Array) -> Array:
        """Shorten the changes that would take a covariance too near to singular."""
        inverse = np.linalg.inv(self.roots)
        shrinkage = -np.linalg.eigvalsh(inverse @ changes @ inverse.mT)[:, 0]
        return np.asarray(changes / np.maximum(shrinkage / _MOST_SHRINKAGE, 1)[:, None, None])


def _stacked(by_group: Array) -> Array:
    """Put each response's groups one above another."""
    return by_group.reshape(len(by_group), -1, by_group.shape[-1])
