"""This module finds the variances at which a linear mixed model's deviance is least."""

from collections.abc import Iterator

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.mixed.deviance import Criterion, Deviance
from lineal.numerics.mixed.optimiser import Chart, Optimum, descend, tried

_MOST_RESCALINGS = 6
_NEAR = 0.25  # Rescaling gives way to Newton's steps once no SD changes by more than this share.
_LEAST_START = 0.2  # No SD starts below this share of the resolution.
_AMPLE_GROUPS = 6  # With this many groups' worth of information for each parameter, one start is enough.
_BETTER = 1e-8


def least_deviance(criterion: Criterion) -> Optimum[Deviance]:
    """Minimise the deviance. Where the groups tell so little that it may have several minima, try several starts."""
    structure = criterion.structure
    roots = []
    for grouping, sizes in zip(structure.groupings, criterion.products.group_sizes, strict=True):
        roots.append(np.eye(grouping.width) * 0.5 * np.sqrt(criterion.n / sizes.sum()))
    chart = Chart(structure, criterion.resolutions, roots)
    best = descend(_rescaled(Optimum(criterion, chart, criterion(chart.roots))))
    if _is_well_determined(best):
        return best
    for roots in _other_starts(best):
        start = tried(best, chart.at(roots))
        if start is not None:
            found = descend(start, rival=best)
            if found.point.value < best.point.value - _BETTER:
                best = found
    return best


def _rescaled(current: Optimum[Deviance]) -> Optimum[Deviance]:
    """Scale each covariance by the ratio of its effects' sum of squares to that sum's expectation.

    This is Fellner and Schall's update. Unlike Newton's step, it can cross many orders of magnitude at once.
    """
    for _ in range(_MOST_RESCALINGS):
        chart = current.chart
        point = current.point
        roots = []
        for index, grouping in enumerate(chart.structure.groupings):
            root = chart.roots[index]
            expected = root.T @ point.log_det_gradients[index]
            seen = -point.criterion.df * root.T @ point.square_gradients[index]
            change = np.zeros(root.shape)
            for block in grouping.blocks:
                change[block, block] = _power(expected[block, block], -0.5) @ _power(seen[block, block], 0.5)
            roots.append(np.hstack([root @ change, _LEAST_START * chart.resolutions[index] * np.eye(len(root))]))
        proposed = chart.at(roots)
        better = tried(current, proposed)
        if better is None or better.point.value >= point.value:
            break
        current = better
        changes = zip(chart.sds, proposed.sds, chart.resolutions, strict=True)
        if all((np.abs(new - old) <= _NEAR * np.hypot(new, unit)).all() for old, new, unit in changes):
            break
    return current


def _power(matrix: Array, exponent: float) -> Array:
    """Return a power of a matrix that is positive definite but for rounding."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, 1e-10) ** exponent @ vectors.T)


def _is_well_determined(optimum: Optimum[Deviance]) -> bool:
    """Say whether every grouping has ample groups for its parameters."""
    chart = optimum.chart
    if not optimum.converged:
        return False
    for grouping, sizes in zip(chart.structure.groupings, optimum.point.criterion.products.group_sizes, strict=True):
        effective_groups = sizes.sum() ** 2 / np.square(sizes).sum()
        needed = _AMPLE_GROUPS * len(grouping.free[0])
        if effective_groups < (4 * needed if chart.is_singular else needed):
            return False
    return True


def _other_starts(optimum: Optimum[Deviance]) -> Iterator[list[Array]]:
    """Yield roots that are all small, all large, and of seeded sizes and directions."""
    chart = optimum.chart
    groupings = chart.structure.groupings
    for size in (0.1, 30):
        yield [size * unit * np.eye(each.width) for each, unit in zip(groupings, chart.resolutions, strict=True)]
    generator = np.random.default_rng(0)
    for _ in range(min(2 * (chart.structure.n_parameters - 1), 8)):
        roots = []
        for grouping, unit in zip(groupings, chart.resolutions, strict=True):
            sizes = unit * 10 ** generator.uniform(-1.5, 1.5, grouping.width)
            roots.append(generator.standard_normal((grouping.width, grouping.width)) * sizes)
        yield roots
