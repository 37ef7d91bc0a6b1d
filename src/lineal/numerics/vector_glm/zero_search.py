"""This module finds the highest of a zero-inflated likelihood's maxima.

The likelihood is not concave. A zero can be put down to a low mean, to overdispersion or to inflation, and each account
may have a maximum of its own. There are also suprema at infinity: with no inflation at all, and with a step in the
probability of a structural zero, which cuts off some rows that are all zeros. If the first search ends where the zero
part is well determined, the others are far below it. If not, each is searched for.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np
from scipy import special

from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.vector_glm.coordinates import Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import Optimum, fit, maximise
from lineal.numerics.vector_glm.rows import Rows
from lineal.numerics.vector_glm.sums import RowsAt
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated

_WELL_DETERMINED = 0.3  # The largest standard error of a typical row's ζ.
_NONE = -30.0  # The ζ that stands for no inflation.
_AS_GOOD = 1e-8
_ROUGH = 1e-3  # A first climb ends where a step promises less than this fall in deviance.
_MOST_ROUGH_STEPS = 40
_SAME_POINT = 0.02
_FAR_OFF = 8.0  # In standard errors.
_RIDGE = 1e-6
_N_DIRECTIONS = 200
_N_CUTS = 2


@dataclass(frozen=True)
class _Moments:
    """Means over the rows, from which the starts are regressions.

    Attributes:
        of_positive: For the counts above zero, the cross-products of the count basis, 1, and log y less its offset.
        of_zero: The products of the zero basis with 1, with being a zero, and with its offset.
        share: The share of zeros.
    """

    of_positive: Array
    of_zero: Array
    share: float

    @classmethod
    def of(cls, coordinates: Coordinates, weight: float, rows: Rows) -> "_Moments":
        at = RowsAt(coordinates, np.zeros(coordinates.rank), rows)
        parts = []
        for span in at.spans:
            blocks = count, zero = at.blocks(span)
            offsets = at.etas(span, blocks)
            y = rows.y[span]
            weights = rows.case_weights[span] / weight
            ones = np.ones(len(y))
            columns = np.vstack([count, ones, np.log(np.maximum(y, 1)) - offsets[0]])
            of_positive = np.dot(columns * (weights * (y > 0)), columns.T)
            of_zero = np.dot(zero * weights, np.transpose([ones, y == 0, offsets[1]]))
            parts.append(cls(of_positive, of_zero, float(weights @ (y == 0))))
        return reduce(cls.__add__, parts)

    def __add__(self, other: "_Moments") -> "_Moments":
        return _Moments(self.of_positive + other.of_positive, self.of_zero + other.of_zero, self.share + other.share)


class ZeroSearch:
    """The search along some orthonormal `directions`, each of which lies in one part, or else along all."""

    def __init__(self, likelihood: VectorLikelihood, directions: Array | None = None) -> None:
        self._likelihood = likelihood
        self._coordinates = likelihood.coordinates
        self._directions = directions
        self._count, self._zero = likelihood.coordinates.places
        spanned = np.eye(likelihood.coordinates.rank) if directions is None else directions
        self._projection = spanned @ spanned.T
        is_of_zero = np.linalg.norm(spanned[self._zero], axis=0) > 0.5
        self._zero_directions = spanned[self._zero][:, is_of_zero]
        self._other_directions = spanned[:, ~is_of_zero]

    @cached_property
    def _moments(self) -> _Moments:
        parts = self._likelihood.each(partial(_Moments.of, self._coordinates, self._likelihood.weight))
        moments: _Moments = reduce(_Moments.__add__, parts)
        return moments

    @property
    def _constant(self) -> Array:
        """The zero part's coordinates of a predictor that is 1 in every row, or as near as it can be."""
        return np.asarray(self._projection[self._zero, self._zero] @ self._moments.of_zero[:, 0])

    @property
    def _spans_constant(self) -> bool:
        return bool(self._constant @ self._constant > 1 - 1e-9)

    def _level(self, zeta: float) -> Array:
        return np.asarray(zeta * self._constant - self._moments.of_zero[:, 2])

    def _with_zero_part(self, point: Array, zero: Array, root_of_alpha: float | None = None) -> Array:
        point = point.copy()
        point[self._zero] = zero
        if root_of_alpha is not None:
            point[: self._count.start] = root_of_alpha
        return np.asarray(self._projection @ point)

    @cached_property
    def start(self) -> Array:
        """The counts above zero give the count part, and most of the zeros are taken to be structural."""
        moments = self._moments
        own = self._projection[self._count, self._count]
        products = own @ moments.of_positive[:-2, :-2] @ own
        ridge = _RIDGE * (1 - moments.share) * np.eye(len(own))
        point = np.zeros(self._coordinates.rank)
        point[self._count] = np.linalg.solve(products + ridge, own @ moments.of_positive[:-2, -1])
        slopes = (moments.of_zero[:, 1] - moments.share * moments.of_zero[:, 0]) / max(moments.share, 0.05)
        return self._with_zero_part(point, self._level(special.logit(0.7 * moments.share)) + slopes, 0.5)

    def _explored(self, starts: Iterable[Array], found: list[Optimum]) -> None:
        """Climb from each start until little is left to gain, and finish any climb that may be the highest so far."""
        tolerance = _ROUGH / self._likelihood.n
        for start in starts:
            rough = maximise(
                self._likelihood, start, self._directions, most_steps=_MOST_ROUGH_STEPS, tolerance=tolerance
            )
            if rough is None:
                continue
            best = max(found, key=lambda each: each.log_lik, default=None)
            margin = 3 * tolerance * self._likelihood.weight
            if best is not None and rough.log_lik < best.log_lik - margin:
                continue
            if best is not None and best.converged and np.abs(rough.point - best.point).max() < _SAME_POINT:
                continue
            finished = maximise(self._likelihood, rough.point, self._directions)
            if finished is not None and finished.is_settled:
                found.append(finished)

    def best(self) -> Optimum | None:
        """Return the highest maximum or supremum, or None if no search settles."""
        if self._directions is None:
            first = fit(self._likelihood, self._coordinates.inverse @ self.start)
        else:
            first = maximise(self._likelihood, self.start, self._directions)
        if first is not None and self._is_well_determined(first):
            return first
        found = [each for each in (self.uninflated, first) if each is not None and each.is_settled]
        self._explored(self._other_starts(), found)
        if not found:
            return None
        self._explored(self._cuts(found), found)
        self._explored(self._steeper(max(found, key=lambda each: each.log_lik)), found)
        highest = max(each.log_lik for each in found)
        return next(each for each in found if each.log_lik >= highest - _AS_GOOD * max(1, abs(highest) / 1000))

    def _errors(self, optimum: Optimum) -> Array:
        """Return a root of a maximum's covariance, with no row counted as more than one case."""
        spanned = np.eye(len(optimum.point)) if self._directions is None else self._directions
        values, vectors = np.linalg.eigh(spanned.T @ optimum.information @ spanned)
        unit = max(self._likelihood.weight / self._likelihood.n, 1)
        return np.asarray(spanned @ vectors * np.sqrt(unit / np.maximum(values, EPSILON * values.max(initial=0))))

    def _is_well_determined(self, optimum: Optimum) -> bool:
        if not optimum.converged or not self._zero_directions.size:
            return optimum.converged
        return bool(np.linalg.norm(self._errors(optimum)[self._zero], 2) < _WELL_DETERMINED)

    @cached_property
    def uninflated(self) -> Optimum | None:
        """The supremum with no structural zeros, if the zero part has a way there."""
        if not self._spans_constant:
            return None
        start = self._with_zero_part(self.start, self._level(2 * _NONE))
        found = maximise(self._likelihood, start, self._other_directions)
        if found is None or not found.is_settled:
            return None
        point = self._with_zero_part(found.point, self._level(_NONE))
        drift = np.zeros(len(point)) if found.drift is None else found.drift.copy()
        drift[self._zero] = -self._constant
        information = found.information.copy()
        information[self._zero] = information[:, self._zero] = 0
        width = len(self._constant)
        information[self._zero, self._zero] = np.exp(_NONE) * self._likelihood.weight * np.eye(width)
        return replace(found, point=point, information=information, converged=False, drift=drift)

    def _other_starts(self) -> Iterator[Array]:
        """Yield a start with little inflation, and others whose inflation rises or falls steeply along a column."""
        plain = self.start if self.uninflated is None else self.uninflated.point
        spread = max(np.abs(plain[: self._count.start]).sum(), 0.3)
        little = self._level(special.logit(0.1 * self._moments.share))
        yield self._with_zero_part(plain, little, spread)
        for direction in self._slope_directions.T[:6]:
            for sign in (-1, 1):
                yield self._with_zero_part(plain, little + 2.5 * sign * direction - self._constant, spread)

    @cached_property
    def _slope_directions(self) -> Array:
        """Orthonormal columns that span the zero part's moves, other than that of its constant."""
        directions = self._zero_directions
        if self._spans_constant:
            directions = directions - np.outer(self._constant, self._constant @ directions)
        basis, sizes, _ = np.linalg.svd(directions, full_matrices=False)
        return np.asarray(basis[:, sizes > 0.5])

    def _steeper(self, best: Optimum) -> Iterator[Array]:
        """Yield starts on either side of a maximum, along the direction in which its zero part is least certain."""
        if not best.converged or not self._zero_directions.size:
            return
        errors = self._errors(best)
        move = errors @ np.linalg.svd(errors[self._zero], full_matrices=False).Vh[0]
        for distance in (-_FAR_OFF, _FAR_OFF):
            yield self._with_zero_part(best.point, (best.point + distance * move)[self._zero])

    def _cuts(self, found: list[Optimum]) -> Iterator[Array]:
        """Yield starts at the steps that would gain most, by making structural the zeros beyond every other count."""
        slopes = self._slope_directions
        if not slopes.size or not self._spans_constant:
            return
        width = slopes.shape[1]
        drawn = np.random.default_rng(0).normal(size=(width, _N_DIRECTIONS if width > 1 else 0))
        own = slopes.T @ np.transpose([each.point[self._zero] for each in found])
        directions = np.hstack([np.eye(width), -np.eye(width), own, drawn])
        lengths = np.linalg.norm(directions, axis=0)
        directions = slopes @ (directions[:, lengths > 1e-6] / lengths[lengths > 1e-6])
        plain = found[0].point
        passes = partial(_beyond, self._coordinates, plain, directions)
        edges = np.max([edge for edge, _, _ in self._likelihood.each(partial(passes, None))], axis=0)
        _, gains, depths = np.sum(list(self._likelihood.each(partial(passes, edges))), axis=0)
        distinct = np.unique(gains.round(6), return_index=True)[1][::-1]
        for j in distinct[gains[distinct] > 0][:_N_CUTS]:
            steepness = 4 * gains[j] / depths[j]
            zero = steepness * (directions[:, j] - edges[j] * self._constant) + self._level(-2)
            yield self._with_zero_part(plain, zero, max(np.abs(plain[: self._count.start]).sum(), 0.1))


def _beyond(coordinates: Coordinates, point: Array, directions: Array, edges: Array | None, rows: Rows) -> Array:
    """Along each direction, return the furthest count above zero, or else the gain from the zeros beyond those `edges`.

    With the gain comes its moment about the edge.
    """
    family = coordinates.family
    assert isinstance(family, ZeroInflated)
    at = RowsAt(coordinates, point, rows)
    found = np.zeros((3, directions.shape[1]))
    found[0] = -np.inf if edges is None else 0
    wanted = np.flatnonzero(((rows.y > 0) if edges is None else (rows.y == 0)) & (rows.case_weights > 0))
    for chosen in np.array_split(wanted, len(wanted) // 4096 + 1) if len(wanted) else ():
        blocks = at.blocks(chosen)
        places = np.dot(blocks[1].T, directions)
        if edges is None:
            found[0] = np.maximum(found[0], places.max(axis=0))
            continue
        counts = family.count_terms(rows.y[chosen], at.etas(chosen, blocks)[0], point[: family.n_scalars])
        gains = -counts.log_lik * rows.case_weights[chosen]
        depths = np.maximum(places - edges - 1e-9, 0)
        found[1:] += gains @ (depths > 0), gains @ depths
    return found
