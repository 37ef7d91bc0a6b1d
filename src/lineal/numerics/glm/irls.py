"""Fisher scoring for generalised linear models. Each step is the usual pass over the rows, with working weights."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Gamma
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, solve
from lineal.numerics.linalg.row_summary import Summary, merged, summarise_shifted

MOST_STEPS = 200
_PILOT_ROWS = 25_000  # A fit to this many rows gives a large problem its start.
_CONVERGED = 1e-16  # The squared length of the last step, in standard errors.
_FLAT = 1e-8


@dataclass(frozen=True)
class Point:
    """Coefficients on a matrix's columns, twice: `shifted` gives η from the shifted columns without cancellation."""

    coef: Array
    shifted: Array

    def moved(self, step: "Point", share: float = 1.0) -> "Point":
        return Point(self.coef + share * step.coef, self.shifted + share * step.shifted)


@dataclass(frozen=True)
class Outcome:
    """`objective` is the deviance, less Firth's log determinant. `escape` is the direction in which there is no end."""

    point: Point
    summary: Summary
    deviance: float
    objective: float
    steps: int
    converged: bool
    escape: Point | None = None


@dataclass(frozen=True)
class Likelihood:
    """`y`, `weights` and `offset` are on the matrix's rows in use. Firth's penalty is on the columns `penalised`."""

    matrix: ImplicitMatrix
    shift: Array
    y: Array
    weights: Array | None
    offset: Array | None
    family: Family
    link: Link
    penalised: Array | None = None
    trials: Array | None = None
    parts: "Callable[[Callable[[Likelihood], Any]], Iterator[Any]] | None" = None

    def each(self, work: "Callable[[Likelihood], Any]") -> Iterator[Any]:
        """One pass. With `parts`, the rows here are the first few, and the work goes to a likelihood of each part."""
        if self.parts is None:
            return iter([work(self)])
        family = self.family
        return self.parts(lambda part: work(replace(part, family=family)))

    @property
    def prior(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def totals(self) -> tuple[int, float, float]:
        """The rows that count, their total weight and their mean response."""
        parts = self.each(lambda part: (np.count_nonzero(w := part.prior), w.sum(), w @ part.y))
        n, weight, events = np.sum(list(parts), axis=0)
        return int(n), float(weight), float(events / (weight or 1))

    def level(self, eta: float) -> Point:
        return self.point(np.eye(1, self.matrix.width)[0] * eta)

    def fit_at(self, point: Point) -> tuple[float, float, float]:
        """The deviance, the log-likelihood, and that of a binomial's single trials."""

        def sums(scale: float, part: Likelihood) -> Array:
            family, weights = part.family, part.prior
            with np.errstate(all="ignore"):
                mu = part.link.inverse(part.eta(point))
                log_lik = (
                    math.nan if family.quasi else family.log_lik(part.y, mu, weights, part.trials, np.float64(scale))
                )
                trials = family.trials_log_lik(part.y, mu, weights) if isinstance(family, Binomial) else log_lik
                return np.array(
                    [np.nan_to_num(weights @ family.deviances(part.y, mu), nan=np.inf, posinf=np.inf), log_lik, trials]
                )

        found = np.asarray(sum(self.each(partial(sums, 1))))
        if self.family.has_scale:  # The dispersion is the mean deviance, by row or for the gamma by weight, as in R.
            found = np.asarray(sum(self.each(partial(sums, found[0] / self.totals[isinstance(self.family, Gamma)]))))
        return float(found[0]), float(found[1]), float(found[2])

    def point(self, coef: Array) -> Point:
        shifted = coef.copy()
        shifted[0] += self.shift @ coef
        return Point(coef, shifted)

    def eta(self, point: Point) -> Array:
        linear = self.matrix.times(point.shifted, self.shift)
        return linear if self.offset is None else linear + self.offset

    @cached_property
    def _with_residual(self) -> ImplicitMatrix:
        """The last column is a place for the working residual."""
        length = self.matrix.n_rows if self.matrix.rows is None else self.matrix.rows[-1] + 1
        return self.matrix.with_columns([np.broadcast_to(0.0, length)])

    def summarise(self, point: Point, *, fresh: bool = False, hat: Array | None = None) -> tuple[Summary | None, float]:
        """The working problem at a point, or if `fresh` at the data's own means, and the deviance there.

        There is no summary if a mean is out of range. `hat` adds Firth's adjustment to the score.
        """
        if self.parts is not None:
            summaries, found = zip(*self.each(lambda part: part.summarise(point, fresh=fresh)), strict=True)
            return (merged(summaries) if all(summaries) else None), sum(found)
        shift, family, link = np.append(self.shift, 0), self.family, self.link
        multiply, deviances = self._with_residual.multiplier(np.append(point.shifted, 0)[:, None], shift), {}

        def weigh(span: slice, block: Array) -> Array:
            y, prior = self.y[span], 1.0 if self.weights is None else self.weights[span]
            eta = linear = multiply(span, block)[0] + (0 if self.offset is None else self.offset[span])
            with np.errstate(all="ignore"):
                if fresh:
                    eta = link.forward(family.start(y, prior))
                    eta = np.where(np.isfinite(eta), eta, link.forward(np.abs(self.y).mean()))
                mu = link.inverse(eta)
                slope = link.slope(eta, mu)
                weight, block[-1] = prior * slope * slope / family.variance(mu), (y - mu) / slope
                deviances[span.start] = float((prior * family.deviances(y, mu)).sum())
                if hat is not None:  # Adding h/2 events, and for a binomial as many non-events, to each row.
                    pull = hat[span] * (0.5 - mu if link.name == "logit" else 0.5)
                    steadied = weight + hat[span] * (slope if link.name == "logit" else 0)
                    weight, block[-1] = steadied, np.where(steadied > 0, (weight * block[-1] + pull) / steadied, 0)
                if not (family.bounds[0] < mu.min() and mu.max() < family.bounds[1] and np.isfinite(weight.sum())):
                    deviances[span.start], weight, block[-1] = math.inf, np.zeros(len(y)), 0
            if fresh:
                block[-1] += eta - linear
            return np.asarray(weight)

        summary = summarise_shifted(self._with_residual, shift, weigh)
        deviance = sum(deviances[start] for start in sorted(deviances))
        return (summary if math.isfinite(deviance) else None), deviance

    def solution(self, summary: Summary, columns: Array) -> Solution:
        return solve(summary, columns, np.array([self.matrix.width]), np.zeros(len(columns)))

    def step(self, summary: Summary, free: Array) -> tuple[Point, float]:
        """The scoring step, and the fall in deviance that it promises."""
        solution, coef = self.solution(summary, free), np.zeros(self.matrix.width)
        coef[free] = solution.coef[:, 0]
        return Point(coef, solution.shifted_fit()[:-1, 0]), float((solution.effects**2).sum())

    def evaluate(self, point: Point) -> tuple[Summary | None, Summary | None, float, float]:
        """The information's summary, the step's summary, the deviance and the objective."""
        summary, deviance = self.summarise(point)
        if self.penalised is None or summary is None:
            return summary, summary, deviance, deviance
        solution, whitener = self.solution(summary, self.penalised), np.zeros((self.matrix.width, len(self.penalised)))
        if solution.rank < len(self.penalised):
            return None, None, math.inf, math.inf
        whitener[self.penalised] = solution.inverse
        hat = self.matrix.squared_norms(whitener) * self.working(self.eta(point))[1]
        penalty = 2 * float(np.log(np.abs(solution.factor.diagonal())).sum())
        return summary, self.summarise(point, hat=hat)[0], deviance, deviance - penalty

    def working(self, eta: Array) -> tuple[Array, Array, Array]:
        """The means, working weights and working residuals."""
        mu = self.link.inverse(eta)
        slope = self.link.slope(eta, mu)
        weights = slope * slope / self.family.variance(mu)
        return mu, weights if self.weights is None else weights * self.weights, (self.y - mu) / slope

    def thinned(self, every: int) -> "Likelihood":
        rows = np.arange(0, self.matrix.n_rows, every)
        rows = np.minimum(rows + np.random.default_rng(0).integers(0, every, len(rows)), self.matrix.n_rows - 1)
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
        return replace(
            self, matrix=self.matrix.subset(rows), y=self.y[rows], weights=weights, offset=offset, trials=None
        )

    def escapes(self, step: Point) -> bool:
        """Whether going on along a step forever would worsen no row: the mark of separation."""

        def moves(part: Likelihood) -> tuple[float, float]:
            used = slice(None) if part.weights is None else part.weights > 0
            change = part.matrix.times(step.shifted, part.shift)[used]
            ends = np.where(change > 0, part.family.bounds[1], part.family.bounds[0])
            return np.abs(change).max(initial=0), np.abs(change[part.y[used] != ends]).max(initial=0)

        largest, harmful = np.max(list(self.each(moves)), axis=0)
        return bool(largest > 1e-3 and harmful <= 1e-4 * largest)


def pilot(likelihood: Likelihood, free: Array) -> Outcome | None:
    """A fit to a sample, if the problem is large and the sample shows every column to be independent."""
    every = likelihood.matrix.n_rows // max(_PILOT_ROWS, 100 * likelihood.matrix.width)
    sample = replace(likelihood, parts=None) if likelihood.parts else likelihood.thinned(every) if every >= 4 else None
    outcome = maximise(sample, free, most_steps=12, tolerance=1e-2) if sample and len(sample.y) > len(free) else None
    return outcome if outcome and outcome.converged and np.abs(outcome.point.shifted).max() < 1e6 else None


def _fresh_start(likelihood: Likelihood, free: Array, held: Point) -> Point:
    summary, _ = likelihood.summarise(held, fresh=True)
    return held if summary is None else held.moved(likelihood.step(summary, free)[0])


def maximise(
    likelihood: Likelihood,
    free: Array,
    start: Point | None = None,
    *,
    fresh: bool = False,
    most_steps: int = MOST_STEPS,
    tolerance: float = _CONVERGED,
) -> Outcome | None:
    """Vary the `free` columns' coefficients; the others stay as in `start`, or at zero. None if no start is valid.

    Without a start, or if `fresh`, the first step is from the data's own means.
    """
    point = start or likelihood.point(np.zeros(likelihood.matrix.width))
    if fresh or start is None:
        point = _fresh_start(likelihood, free, point)
    summary, stepping, deviance, objective = likelihood.evaluate(point)
    if summary is None and free[:1].tolist() == [0]:  # Fall back on the overall mean, which is always in range.
        level = np.where(np.isin(np.arange(len(point.coef)), free), 0, point.coef)
        level[0] = likelihood.link.forward(np.array(likelihood.totals[2]))
        point = likelihood.point(level)
        summary, stepping, deviance, objective = likelihood.evaluate(point)
    if summary is None or stepping is None:
        return None
    if likelihood.parts is not None:
        # The information is taken before the last step. A stream starts from its first rows, and so ends at another
        # point than the same data in memory would, unless that step moves η by less than 1e-11.
        tolerance = min(tolerance, 1e-22 * likelihood.totals[0])
    before = math.inf
    for steps in range(1, most_steps + 1):
        step, gain = likelihood.step(stepping, free)
        pearson = float(summary.root[:, -1] @ summary.root[:, -1])
        scale = pearson / likelihood.totals[0] if likelihood.family.has_scale else 1.0
        stalled = gain < _FLAT * scale and gain > before / 100
        if stalled and likelihood.penalised is None and likelihood.escapes(step):
            return Outcome(point, summary, deviance, objective, steps, False, step)
        rounding = 1e-28 * float(np.sum((summary.root[:, :-1] @ np.abs(point.coef)) ** 2))
        if gain <= tolerance * scale + rounding or (gain < 1e-4 * _FLAT * scale and gain >= before):
            return Outcome(point.moved(step), summary, deviance, objective, steps, True)
        # Where the expected information is far from the observed, full steps overshoot and never settle.
        share = 0.5 if steps > 20 and gain > 0.7 * before else 1.0
        for _ in range(40):
            trial = point.moved(step, share)
            found = likelihood.evaluate(trial)
            if found[0] and found[1] and found[3] <= objective + 1e-11 * (abs(objective) + scale) + _FLAT * scale:
                break
            share /= 2
        else:
            break
        point, before, summary, stepping, deviance, objective = trial, gain, found[0], found[1], found[2], found[3]
    return Outcome(point, summary, deviance, objective, steps, False)
