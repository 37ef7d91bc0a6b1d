"""This module improves a normal model's starting values, and offers others for when the search from them fails."""

from collections.abc import Iterator, Sequence

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import Discrepancy, unit_diagonal
from lineal.numerics.sem.normal_likelihood import NormalPoint
from lineal.numerics.sem.path_model import PathModel
from lineal.numerics.sem.starting_values import starting_theta, starting_values

_N_SCATTERED = 8
_NEGLIGIBLE_GAP = 1e-16  # This and the next are squared Mahalanobis distances between two vectors of means.
_LARGE_GAP = 1.0


def normal_starts(
    discrepancy: Discrepancy[NormalPoint], covariances: Sequence[Array], means: Sequence[Array]
) -> Iterator[Array]:
    """Yield starting values, with the most promising first."""
    models = [group.model for group in discrepancy.groups]

    def start_from(matrices: Sequence[Array]) -> tuple[Array, float, list[Array]]:
        theta = starting_theta(models, list(map(starting_values, models, matrices, means)))
        return _settled(discrepancy, models, theta)

    start, value, gaps = start_from(covariances)
    starts = [start]
    if any(gap @ np.linalg.solve(matrix, gap) > _LARGE_GAP for gap, matrix in zip(gaps, covariances, strict=True)):
        # Where the means cannot be fitted, as with fixed intercepts, Σ has to fit the moments about the wrong means.
        about_implied = [matrix + np.outer(gap, gap) for gap, matrix in zip(gaps, covariances, strict=True)]
        other, other_value, _ = start_from(about_implied)
        starts.insert(int(other_value > value), other)
    yield from starts
    for theta in scattered(models, starts[0]):
        yield _settled(discrepancy, models, theta)[0]


@np.errstate(all="ignore")
def _settled(
    discrepancy: Discrepancy[NormalPoint], models: Sequence[PathModel], start: Array
) -> tuple[Array, float, list[Array]]:
    """Make the values possible, and give them the best intercepts. Return their discrepancy and gaps in means too."""
    theta = start.copy()
    point = discrepancy.at(theta[None])
    if not np.isfinite(point.value[0]):
        theta[_positions(models, "covariances")] = 0
        point = discrepancy.at(theta[None])
    variances = _positions(models, "variances")
    for _ in range(60):  # A fixed covariance may need larger variances than the data suggests.
        if np.isfinite(point.value[0]):
            break
        theta[variances] *= 2
        point = discrepancy.at(theta[None])

    intercepts = _positions(models, "intercepts")
    distance = sum(group.gap[0] @ group.precision[0] @ group.gap[0] for group in point.groups)
    if len(intercepts) and np.isfinite(point.value[0]) and distance > _NEGLIGIBLE_GAP:
        # The means are linear in the intercepts, so one step in those alone is generalised least squares.
        information, scale = unit_diagonal(point.information[0][np.ix_(intercepts, intercepts)])
        ridge = 1e-10 * np.eye(len(intercepts))
        theta[intercepts] += np.linalg.solve(information + ridge, point.gradient[0, intercepts] / scale) / scale
        point = discrepancy.at(theta[None])
    return theta, float(point.value[0]), [np.nan_to_num(group.gap[0]) for group in point.groups]


def _positions(models: Sequence[PathModel], kind: str) -> Array:
    """Return the positions in `theta` of one kind of parameter."""
    positions = []
    for model in models:
        is_kind = {
            "variances": (model.kinds == "~~") & (model.targets == model.sources),
            "covariances": (model.kinds == "~~") & (model.targets != model.sources),
            "intercepts": model.kinds == "~1",
            "paths": model.kinds == "~",
        }[kind]
        positions.append(model.free[is_kind & (model.free >= 0)])
    return np.unique(np.concatenate(positions))


def scattered(models: Sequence[PathModel], start: Array) -> Iterator[Array]:
    """Yield other starts, which are always the same ones.

    A search cannot carry a factor's first loading through zero, as the others would pass through infinity. So each
    start turns some factors against their first indicators, besides rescaling the paths and the variances.
    """
    generator = np.random.default_rng(0)
    positive = np.append(_positions(models, "paths"), _positions(models, "variances"))
    for attempt in range(_N_SCATTERED):
        theta = start.copy()
        theta[positive] *= np.exp(generator.normal(0, 0.1 * attempt, len(positive)))
        signs = np.ones(len(start))
        for model in models:
            is_turned = generator.random(model.size) < (1 if attempt == 0 else 0.5)
            is_turned[: model.n_observed] = False
            paths = model.rows["~"][model.free[model.rows["~"]] >= 0]
            signs[model.free[paths]] = np.where(is_turned[model.sources[paths]], -1, 1)
        yield theta * signs
