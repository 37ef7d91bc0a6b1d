"""The likelihood of a generalised linear model, over rows that are loaded or that arrive in parts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lineal.numerics.arrays import Array, one_from_each_run, weighted_sum
from lineal.numerics.glm.families import Binomial, Family
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, solve
from lineal.numerics.linalg.row_summary import Summary, merged, summarise_shifted

Outcome = TypeVar("Outcome")
_PILOT_ROWS = 25_000  # A fit to this many rows gives a large problem its start.


@dataclass(frozen=True)
class Point:
    """Coefficients on a matrix's columns, twice: `shifted` gives η from the shifted columns without cancellation."""

    coef: Array
    shifted: Array

    def moved(self, step: "Point", share: float = 1.0) -> "Point":
        return Point(self.coef + share * step.coef, self.shifted + share * step.shifted)


@dataclass(frozen=True)
class Evaluation:
    """The likelihood at a point where every mean is in range.

    Attributes:
        summary: The working least-squares problem, whose cross-products are the information.
        step_summary: The problem whose solution is the next step. It differs only under Firth's penalty.
        deviance: The deviance.
        objective: What is minimised: the deviance, less any penalty.
    """

    summary: Summary
    step_summary: Summary
    deviance: float
    objective: float


class Totals(NamedTuple):
    """The number of rows that have weight, their total weight and their mean response."""

    n: int
    weight: float
    mean: float


class GoodnessOfFit(NamedTuple):
    """`trials_log_lik` is that of a binomial's single trials, and otherwise the same as `log_lik`."""

    deviance: float
    log_lik: float
    trials_log_lik: float


class WorkingValues(NamedTuple):
    means: Array
    weights: Array
    residuals: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(ABC):
    """`shift` is taken from the matrix's columns, so that a huge mean cancels no digits."""

    family: Family
    link: Link
    shift: Array

    @abstractmethod
    def each(self, work: "Callable[[LoadedLikelihood], Outcome]") -> Iterator[Outcome]:
        """Make one pass over the rows, part by part."""

    @abstractmethod
    def summarise(self, point: Point, *, from_data: bool = False) -> tuple[Summary | None, float]:
        """Return the working problem and the deviance at a point, or at the data's own means.

        There is no summary if a mean is out of range.
        """

    @abstractmethod
    def pilot_sample(self) -> "LoadedLikelihood | None":
        """Return some of the rows, if there are so many that a fit to those is a worthwhile start."""

    def narrowed(self, columns: Array) -> tuple["Likelihood", Array]:
        """Return a likelihood that has at least these columns, and the places here of all that it has."""
        return self, np.arange(self.width)

    def tolerance(self, asked: float) -> float:
        """Return the squared length of a step, in standard errors, below which the fit has converged."""
        return asked

    @property
    def is_penalised(self) -> bool:
        return False

    @property
    def width(self) -> int:
        return len(self.shift)

    @cached_property
    def totals(self) -> Totals:
        n, weight, total = np.sum(list(self.each(_totals_of)), axis=0)
        return Totals(int(n), float(weight), float(total / (weight or 1)))

    def point(self, coef: Array) -> Point:
        shifted = coef.copy()
        shifted[0] += self.shift @ coef
        return Point(coef, shifted)

    def constant(self, eta: float) -> Point:
        """Return the point that has only an intercept."""
        coef = np.zeros(self.width)
        coef[0] = eta
        return self.point(coef)

    @property
    def link_of_mean(self) -> float:
        """The intercept that fits the mean response."""
        return float(self.link.forward(np.array(self.totals.mean)))

    def evaluate(self, point: Point) -> Evaluation | None:
        """Return the likelihood at a point, or None if some mean is out of range there."""
        summary, deviance = self.summarise(point)
        return None if summary is None else Evaluation(summary, summary, deviance, deviance)

    def goodness_of_fit(self, point: Point) -> GoodnessOfFit:
        """As in R, a scale parameter is taken at the mean deviance, which costs a second pass."""
        found = self._summed_fit(point, 1)
        if self.family.has_scale:
            cases = self.totals.weight if self.family.weights_are_cases else self.totals.n
            found = self._summed_fit(point, found.deviance / cases)
        return found

    def _summed_fit(self, point: Point, scale: float) -> GoodnessOfFit:
        sums = np.sum(list(self.each(partial(_fit_of, point, scale))), axis=0)
        return GoodnessOfFit(*sums.tolist())

    def solution(self, summary: Summary, columns: Array) -> Solution:
        """Regress the working residual on some columns."""
        return solve(summary, columns, np.array([self.width]), np.zeros(len(columns)))

    def step(self, summary: Summary, free: Array) -> tuple[Point, float]:
        """Return the scoring step, and the fall in deviance that it promises."""
        solution = self.solution(summary, free)
        coef = np.zeros(self.width)
        coef[free] = solution.coef[:, 0]
        return Point(coef, solution.shifted_fit()[:-1, 0]), float((solution.effects**2).sum())

    def deviances_and_scores(self, coefs: Array) -> tuple[Array, Array]:
        """Return the deviance and the score at each row of coefficients, from one pass. Both are NaN out of range."""
        shifted = coefs.copy()
        shifted[:, 0] += coefs @ self.shift
        sums = np.sum(list(self.each(partial(_deviances_and_scores_of, shifted))), axis=0)
        scores = sums[:, 1:]
        return sums[:, 0], scores + scores[:, :1] * self.shift

    def diverges_along(self, step: Point) -> bool:
        """Say whether going on along a step forever would worsen no row, which is the mark of separation."""
        largest, harmful = np.max(list(self.each(partial(_moves_of, step))), axis=0)
        return bool(largest > 1e-3 and harmful <= 1e-4 * largest)


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedLikelihood(Likelihood):
    """The likelihood of rows in memory. Each array has a value for each of the matrix's rows in use.

    Attributes:
        matrix: The design.
        y: The response.
        weights: The prior weights, which for a binomial include the trials.
        offset: The offset.
        trials: A binomial's numbers of trials, if they were given apart from the weights.
        penalised: The columns on which Firth's penalty is laid, if there is one.
    """

    matrix: ImplicitMatrix
    y: Array
    weights: Array | None
    offset: Array | None
    trials: Array | None = None
    penalised: Array | None = None

    def each(self, work: "Callable[[LoadedLikelihood], Outcome]") -> Iterator[Outcome]:
        yield work(self)

    @property
    def is_penalised(self) -> bool:
        return self.penalised is not None

    def narrowed(self, columns: Array) -> tuple["LoadedLikelihood", Array]:
        matrix, places = self.matrix.of_parts_with(columns)
        return replace(self, matrix=matrix, shift=self.shift[places]), places

    @property
    def case_weights(self) -> Array:
        """The prior weights, or ones if there are none."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def eta(self, point: Point) -> Array:
        linear = self.matrix.times(point.shifted, self.shift)
        return linear if self.offset is None else linear + self.offset

    def working_values(self, eta: Array) -> WorkingValues:
        mu = self.link.inverse(eta)
        slope = self.link.slope(eta, mu)
        weights = slope * slope / self.family.variance(mu)
        if self.weights is not None:
            weights = weights * self.weights
        return WorkingValues(mu, weights, (self.y - mu) / slope)

    @cached_property
    def _with_residual(self) -> ImplicitMatrix:
        """The matrix, with a last column that is a place for the working residual."""
        length = self.matrix.n_rows if self.matrix.rows is None else self.matrix.rows[-1] + 1
        return self.matrix.with_columns([np.broadcast_to(0.0, length)])

    def summarise(
        self, point: Point, *, from_data: bool = False, leverage: Array | None = None
    ) -> tuple[Summary | None, float]:
        """Given the `leverage`, the working problem has Firth's adjustment of the score."""
        shift = np.append(self.shift, 0)
        multiply = self._with_residual.multiplier(np.append(point.shifted, 0)[:, None], shift)
        deviances: dict[int, float] = {}

        def weigh(span: slice, block: Array) -> Array:
            """Return a span's working weights, and write its working residuals in the block's last row."""
            linear = multiply(span, block)[0]
            if self.offset is not None:
                linear += self.offset[span]
            with np.errstate(all="ignore"):
                eta = self._eta_of_data(span) if from_data else linear
                weights, block[-1], deviances[span.start] = self._working_span(span, eta, leverage)
            if from_data:
                block[-1] += eta - linear
            return weights

        summary = summarise_shifted(self._with_residual, shift, weigh)
        deviance = sum(deviances[start] for start in sorted(deviances))
        return (summary if math.isfinite(deviance) else None), deviance

    def _prior(self, span: slice) -> Array | float:
        return 1.0 if self.weights is None else self.weights[span]

    def _eta_of_data(self, span: slice) -> Array:
        eta = self.link.forward(self.family.start(self.y[span], self._prior(span)))
        return np.asarray(np.where(np.isfinite(eta), eta, self.link.forward(np.abs(self.y).mean())))

    def _working_span(self, span: slice, eta: Array, leverage: Array | None) -> tuple[Array, Array, float]:
        """Return some rows' working weights, working residuals and deviance, which is infinite out of range."""
        y = self.y[span]
        prior = self._prior(span)
        mu = self.link.inverse(eta)
        slope = self.link.slope(eta, mu)
        weights = prior * slope * slope / self.family.variance(mu)
        residuals = (y - mu) / slope
        if leverage is not None:  # Each row gains h/2 events, and for a binomial as many non-events.
            hat = leverage[span]
            is_logit = self.link.name == "logit"
            score = weights * residuals + hat * (0.5 - mu if is_logit else 0.5)
            if is_logit:
                weights = weights + hat * slope
            residuals = np.where(weights > 0, score / weights, 0)
        low, high = self.family.bounds
        if not (low < mu.min() and mu.max() < high and np.isfinite(weights.sum())):
            return np.zeros(len(y)), np.zeros(len(y)), math.inf
        return weights, residuals, float((prior * self.family.deviances(y, mu)).sum())

    def evaluate(self, point: Point) -> Evaluation | None:
        """Firth's penalty is the log determinant of the information."""
        plain = super().evaluate(point)
        if plain is None or self.penalised is None:
            return plain
        solution = self.solution(plain.summary, self.penalised)
        if solution.rank < len(self.penalised):
            return None
        leverage = self.matrix.squared_norms(solution.whitener(self.width))
        leverage *= self.working_values(self.eta(point)).weights
        step_summary, _ = self.summarise(point, leverage=leverage)
        if step_summary is None:
            return None
        penalty = 2 * float(np.log(np.abs(solution.factor.diagonal())).sum())
        return Evaluation(plain.summary, step_summary, plain.deviance, plain.deviance - penalty)

    def pilot_sample(self) -> "LoadedLikelihood | None":
        n_rows = self.matrix.n_rows
        run = n_rows // max(_PILOT_ROWS, 100 * self.width)
        if run < 4:
            return None
        rows = one_from_each_run(n_rows, run)
        return replace(
            self,
            matrix=self.matrix.subset(rows),
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset[rows],
            trials=None,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedLikelihood(Likelihood):
    """The likelihood of rows in parts. `parts` does work on each part's likelihood; `head` is the first rows."""

    head: LoadedLikelihood
    parts: Callable[[Callable[[LoadedLikelihood], Any]], Iterator[Any]]

    def each(self, work: Callable[[LoadedLikelihood], Outcome]) -> Iterator[Outcome]:
        return self.parts(work)

    def summarise(self, point: Point, *, from_data: bool = False) -> tuple[Summary | None, float]:
        outcomes = list(self.each(partial(_summary_of, point, from_data)))
        summaries = [summary for summary, _ in outcomes if summary is not None]
        deviance = sum(deviance for _, deviance in outcomes)
        return (merged(summaries) if len(summaries) == len(outcomes) else None), deviance

    def pilot_sample(self) -> LoadedLikelihood:
        return self.head

    def tolerance(self, asked: float) -> float:
        # The information is taken before the last step. A stream starts from its first rows, and so ends at another
        # point than the same data in memory would, unless that step moves η by less than 1e-11.
        return min(asked, 1e-22 * self.totals.n)


def _summary_of(point: Point, from_data: bool, part: LoadedLikelihood) -> tuple[Summary | None, float]:
    return part.summarise(point, from_data=from_data)


def _totals_of(part: LoadedLikelihood) -> Array:
    weights = part.case_weights
    return np.array([np.count_nonzero(weights), weights.sum(), weighted_sum(weights, part.y)])


@np.errstate(all="ignore")
def _fit_of(point: Point, scale: float, part: LoadedLikelihood) -> Array:
    family = part.family
    weights = part.case_weights
    mu = part.link.inverse(part.eta(point))
    deviance = weighted_sum(weights, family.deviances(part.y, mu))
    log_lik = math.nan
    if not family.quasi:
        log_lik = family.log_lik(part.y, mu, weights, part.trials, np.float64(scale))
    of_trials = family.trials_log_lik(part.y, mu, weights) if isinstance(family, Binomial) else log_lik
    return np.array([math.inf if math.isnan(deviance) else deviance, log_lik, of_trials])


def _deviances_and_scores_of(shifted: Array, part: LoadedLikelihood) -> Array:
    """Return a row for each point, with its deviance and then its score on the shifted columns."""
    family = part.family
    low, high = family.bounds
    weights = part.case_weights

    @np.errstate(all="ignore")
    def span_sums(span: slice) -> Array:
        block = part.matrix.block(span, part.shift)
        eta = np.dot(shifted, block)
        if part.offset is not None:
            eta += part.offset[span]
        mu = part.link.inverse(eta)
        y = part.y[span]
        scores = (y - mu) * part.link.slope(eta, mu) / family.variance(mu) * weights[span]
        sums = np.column_stack([np.dot(family.deviances(y, mu), weights[span]), np.dot(scores, block.T)])
        is_in_range = (low < mu.min(axis=1)) & (mu.max(axis=1) < high)
        sums[~is_in_range] = np.nan
        return sums

    spans = part.matrix.each_span(span_sums, part.width + len(shifted))
    return sum(spans, np.zeros((len(shifted), 1 + part.width)))


def _moves_of(step: Point, part: LoadedLikelihood) -> tuple[float, float]:
    """Return the largest change of η along a step, and the largest that takes a mean away from its response."""
    counted = slice(None) if part.weights is None else part.weights > 0
    change = part.matrix.times(step.shifted, part.shift)[counted]
    low, high = part.family.bounds
    harmed = part.y[counted] != np.where(change > 0, high, low)
    return np.abs(change).max(initial=0), np.abs(change[harmed]).max(initial=0)
