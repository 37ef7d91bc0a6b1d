"""Newton's method for a likelihood with several linear predictors. Each step is one pass over the rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import invert_upper, triangular_factor
from lineal.numerics.vector_glm.coordinates import Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.sums import Sums

MOST_STEPS = 200
_MOST_HALVINGS = 50
_CONVERGED = 1e-19  # A step's squared length in standard errors, for each row. Its root is about the change in η.
LIKELIHOOD_ALONE = 1e-13  # The same, for a search whose maximum is wanted but not its information.
_FLAT = 1e-9  # A fall in deviance that is as good as none, at a weight of 1 for each row.
_VANISHING = 1e-4  # Along a step that gains nothing, so little curvature shows that the rows it moves are saturated.
_LEAST_CURVATURE = 1e-14  # This share of the greatest curvature is rounding.
_LONGEST_PILOT_STEP = 1.0
_LONGEST_STEP = 30.0  # No step moves a typical η by more than this, and twice what it is.
_LONGEST_SAFE_STEP = 3.0  # Where the likelihood is not concave, no step moves a typical η further than this.


@dataclass(frozen=True, eq=False)
class Optimum:
    """Where a search ended.

    Attributes:
        coordinates: The map between a point and the parameters.
        point: The last point.
        log_lik: The log-likelihood there.
        information: The observed information, in all the coordinates of the search.
        converged: Whether the point is a maximum.
        drift: If the likelihood rises without end, the last step towards its supremum.
    """

    coordinates: Coordinates
    point: Array
    log_lik: float
    information: Array
    converged: bool
    drift: Array | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the search found a maximum, or found that there is none."""
        return self.converged or self.drift is not None

    @property
    def coef(self) -> Array:
        """The parameters: the scalars, and then each predictor's coefficients. Those that are aliased are zero."""
        return np.asarray(self.coordinates.inverse @ self.point)

    @property
    def divergence(self) -> Array | None:
        """The direction in which the parameters grow without end, if they do."""
        return None if self.drift is None else np.asarray(self.coordinates.inverse @ self.drift)

    @cached_property
    def information_root(self) -> Array:
        """The upper-triangular R with R'R the information, in the coordinates of the search."""
        try:
            return np.asarray(np.linalg.cholesky(self.information, upper=True))
        except np.linalg.LinAlgError:  # Far along a direction of divergence, the curvature is lost in rounding.
            values, vectors = np.linalg.eigh(self.information)
            return triangular_factor((vectors * np.sqrt(_made_positive(values))).T)

    @cached_property
    def covariance_root(self) -> Array:
        """A matrix with a row for each parameter, whose product with its transpose is their covariance."""
        return np.asarray(self.coordinates.inverse @ invert_upper(self.information_root))


def flat_directions(likelihood: VectorLikelihood, optimum: Optimum) -> tuple[Array, Array]:
    """Return the curvatures that a diverging likelihood has all but lost, and their directions as columns."""
    values, vectors = np.linalg.eigh(optimum.information_root.T @ optimum.information_root)
    values = _made_positive(values)
    is_flat = values < likelihood.weight * max(_VANISHING / likelihood.n, 1000 * _LEAST_CURVATURE)
    return values[is_flat], vectors[:, is_flat]


def flat_root(likelihood: VectorLikelihood, optimum: Optimum) -> Array:
    """Return the part of the covariance's root that lies along the flat directions."""
    curvatures, directions = flat_directions(likelihood, optimum)
    return np.asarray(likelihood.coordinates.inverse @ (directions / np.sqrt(curvatures)))


def fit(likelihood: VectorLikelihood, start: Array, *, tolerance: float = _CONVERGED) -> Optimum | None:
    """Maximise over all the parameters, from values that are in range. A large problem is first fitted to a sample."""
    point = likelihood.coordinates.factor @ start
    sample = likelihood.pilot_sample()
    pilot = None if sample is None else maximise(sample, point, most_steps=12, tolerance=1e-4)
    if sample is not None and pilot is not None and pilot.converged:
        # The sample's information is near enough for the first step on all the rows.
        inverse = invert_upper(pilot.information_root)
        step = inverse @ (likelihood.gradient(pilot.point) @ inverse) * sample.weight / likelihood.weight
        is_near = np.linalg.norm(step) < _LONGEST_PILOT_STEP
        optimum = maximise(likelihood, pilot.point + step if is_near else pilot.point, tolerance=tolerance)
        if optimum is not None and optimum.converged:
            return optimum
    return maximise(likelihood, point, tolerance=tolerance)


def maximise(
    likelihood: VectorLikelihood,
    point: Array,
    directions: Array | None = None,
    *,
    most_steps: int = MOST_STEPS,
    tolerance: float = _CONVERGED,
) -> Optimum | None:
    """Climb from a point, along some orthonormal directions or along all. The result is None if it is out of range."""
    sums = likelihood.sums(point)
    if not sums.is_finite:
        return None
    coordinates = likelihood.coordinates
    flat = _FLAT * likelihood.weight / likelihood.n
    last_gain = math.inf
    for _ in range(most_steps):
        step, is_concave = _step(sums, directions, _LONGEST_STEP + 2 * float(np.linalg.norm(point)))
        gain = float(step @ sums.gradient)  # The fall in deviance that the step promises.
        curvature = gain / (float(step @ step) or 1) / likelihood.weight
        # Towards a maximum the gain falls quadratically, but towards a supremum only by a constant factor.
        is_slow = gain > last_gain / 100
        is_lost = curvature < 100 * _LEAST_CURVATURE and gain < 1e5 * flat
        if is_slow and (is_lost or (gain < flat and curvature < _VANISHING / likelihood.n)):
            return Optimum(coordinates, point, sums.log_lik, sums.information, False, step)
        is_at_rounding = last_gain <= gain < flat
        if is_concave and (gain <= tolerance * likelihood.weight or is_at_rounding):
            drift = None if directions is not None else _overshot(likelihood, point, sums, flat)
            return Optimum(coordinates, point + step, sums.log_lik + gain / 2, sums.information, drift is None, drift)
        found = _halved(likelihood, point, step, sums.log_lik - 1e-12 * abs(sums.log_lik) - flat)
        if found is None:
            break
        point, sums = found
        last_gain = gain
    return Optimum(coordinates, point, sums.log_lik, sums.information, False)


def _overshot(likelihood: VectorLikelihood, point: Array, sums: Sums, flat: float) -> Array | None:
    """Return a direction of divergence along which one long step has already left nothing to gain, if there is one."""
    least = max(flat, 10 * _LEAST_CURVATURE * likelihood.weight)
    if not len(point) or np.linalg.eigvalsh(sums.information)[0] > least:
        return None
    values, vectors = np.linalg.eigh(sums.information)
    drift = vectors[:, values <= least] @ (point @ vectors[:, values <= least])
    # A predictor with a wild outlier has as little curvature, but there the other rows lose by going on.
    is_free = likelihood.sums(point + drift).log_lik >= sums.log_lik - 1e3 * flat
    return np.asarray(drift / (np.linalg.norm(drift) or 1)) if is_free else None


@np.errstate(over="ignore", invalid="ignore")
def _step(sums: Sums, directions: Array | None, longest: float) -> tuple[Array, bool]:
    """Return the next step, and whether the likelihood is concave here.

    Where it is not, each negative curvature has its sign changed, so that the step still climbs. Where rows
    that are fitted badly have lost their curvature, a ridge keeps the step's length to `longest`.
    """
    gradient = sums.gradient
    information = sums.information
    if directions is not None:
        gradient = gradient @ directions
        information = directions.T @ information @ directions
    is_concave = True
    try:
        inverse = invert_upper(np.linalg.cholesky(information, upper=True))
        step = inverse @ (gradient @ inverse)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(information)
        is_concave = bool(values[0] >= -100 * _LEAST_CURVATURE * values[-1])
        step = vectors @ (gradient @ vectors / _made_positive(values))
    if not np.linalg.norm(step) <= longest and is_concave:
        values, vectors = np.linalg.eigh(information)
        step = vectors @ (gradient @ vectors / (np.abs(values) + np.linalg.norm(gradient) / longest))
    elif not is_concave:
        step /= max(float(np.linalg.norm(step)) / _LONGEST_SAFE_STEP, 1)
    return (step if directions is None else directions @ step), is_concave


def _made_positive(curvatures: Array) -> Array:
    sizes = np.abs(curvatures)
    return np.asarray(np.maximum(sizes, _LEAST_CURVATURE * (sizes.max() or 1)))


def _halved(likelihood: VectorLikelihood, point: Array, step: Array, least: float) -> tuple[Array, Sums] | None:
    """Halve a step until it ends in range, at a log-likelihood of at least `least`."""
    for _ in range(_MOST_HALVINGS):
        sums = likelihood.sums(point + step)
        if sums.is_finite and sums.log_lik >= least:
            return point + step, sums
        step = step / 2
    return None
