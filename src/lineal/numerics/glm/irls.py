"""Fisher scoring for generalised linear models. Each step is the usual pass over the rows, with working weights."""

import math
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.glm.likelihood import Evaluation, Likelihood, Point
from lineal.numerics.linalg.row_summary import Summary

MOST_STEPS = 200
_MOST_HALVINGS = 40
_CONVERGED = 1e-16  # The squared length of the last step, in standard errors.
_NEARLY_LINEAR = 1.7  # A quadratic objective falls by what a step promises, and a linear one by twice that.
_FLAT = 1e-8  # A fall in deviance that is as good as none.


@dataclass(frozen=True)
class Optimum:
    """Where a search ended.

    Attributes:
        point: The coefficients.
        summary: The working least-squares problem of the last step.
        deviance: The deviance.
        objective: The deviance, less any penalty.
        converged: Whether the point is a maximum of the likelihood.
        divergence: Under separation, the direction in which the likelihood rises without end.
    """

    point: Point
    summary: Summary
    deviance: float
    objective: float
    converged: bool
    divergence: Point | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the search found a maximum, or found that there is none."""
        return self.converged or self.divergence is not None


def pilot(likelihood: Likelihood, free: Array) -> Optimum | None:
    """Return a fit to a sample, if the problem is large and the sample shows every column to be independent."""
    sample = likelihood.pilot_sample()
    if sample is None or len(sample.y) <= len(free):
        return None
    optimum = maximise(sample, free, most_steps=12, tolerance=1e-2)
    if optimum and optimum.converged and np.abs(optimum.point.shifted).max() < 1e6:
        return optimum
    return None


def maximise(
    likelihood: Likelihood,
    free: Array,
    start: Point | None = None,
    *,
    from_data: bool = False,
    most_steps: int = MOST_STEPS,
    tolerance: float = _CONVERGED,
) -> Optimum | None:
    """Vary the `free` columns' coefficients, while the others stay as in `start`, or at zero.

    Without a start, or if `from_data`, the first step is from the data's own means. The result is None if no valid
    starting point is found.
    """
    point, current = _first_point(likelihood, free, start, from_data)
    if current is None:
        return None
    tolerance = likelihood.tolerance(tolerance)
    last_gain = math.inf
    for count in range(1, most_steps + 1):
        step, gain = likelihood.step(current.step_summary, free)
        scale = _dispersion(likelihood, current.summary)
        has_stalled = last_gain / 100 < gain < _FLAT * scale
        if has_stalled and not likelihood.is_penalised and likelihood.diverges_along(step):
            return _ended(point, current, converged=False, divergence=step)
        rounding = 1e-28 * float(np.sum((current.summary.root[:, :-1] @ np.abs(point.coef)) ** 2))
        is_at_rounding = last_gain <= gain < 1e-4 * _FLAT * scale
        if gain <= tolerance * scale + rounding or is_at_rounding:
            return _ended(point.moved(step), current, converged=True)
        # Where the expected information is far from the observed, full steps overshoot and never settle.
        share = 0.5 if count > 20 and gain > 0.7 * last_gain else 1.0
        allowed = current.objective + 1e-11 * (abs(current.objective) + scale) + _FLAT * scale
        found = _line_search(likelihood, point, step, share, allowed)
        if found is None:
            break
        if gain > scale and current.objective - found[1].objective > _NEARLY_LINEAR * gain:
            found = _lengthened(likelihood, step, *found)
        point, current = found
        last_gain = gain
    return _ended(point, current, converged=False)


def _ended(point: Point, last: Evaluation, *, converged: bool, divergence: Point | None = None) -> Optimum:
    return Optimum(point, last.summary, last.deviance, last.objective, converged, divergence)


def _dispersion(likelihood: Likelihood, summary: Summary) -> float:
    if not likelihood.family.has_scale:
        return 1.0
    pearson = float(summary.root[:, -1] @ summary.root[:, -1])
    return pearson / likelihood.totals.n


def _first_point(
    likelihood: Likelihood, free: Array, start: Point | None, from_data: bool
) -> tuple[Point, Evaluation | None]:
    point = start or likelihood.constant(0)
    if from_data or start is None:
        summary, _ = likelihood.summarise(point, from_data=True)
        if summary is not None:
            point = point.moved(likelihood.step(summary, free)[0])
    evaluation = likelihood.evaluate(point)
    if evaluation is None and free[:1].tolist() == [0]:  # Fall back on the overall mean, which is always in range.
        coef = point.coef.copy()
        coef[free] = 0
        coef[0] = likelihood.link_of_mean
        point = likelihood.point(coef)
        evaluation = likelihood.evaluate(point)
    return point, evaluation


def _line_search(
    likelihood: Likelihood, point: Point, step: Point, share: float, allowed: float
) -> tuple[Point, Evaluation] | None:
    """Halve a step until every mean is in range and the objective is no more than `allowed`."""
    for _ in range(_MOST_HALVINGS):
        trial = point.moved(step, share)
        evaluation = likelihood.evaluate(trial)
        if evaluation is not None and evaluation.objective <= allowed:
            return trial, evaluation
        share /= 2
    return None


def _lengthened(likelihood: Likelihood, step: Point, point: Point, reached: Evaluation) -> tuple[Point, Evaluation]:
    """Double a step while the objective falls. From means that are far too large, scoring lowers η by only 1."""
    for doublings in range(_MOST_HALVINGS):
        trial = point.moved(step, 2.0**doublings)
        evaluation = likelihood.evaluate(trial)
        if evaluation is None or evaluation.objective >= reached.objective:
            break
        point = trial
        reached = evaluation
    return point, reached
