"""Reaching a generalised linear model's maximum, or saying why there is none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from lineal.data.streams.source import Outcome, needs_memory
from lineal.errors import LinealError
from lineal.formula.design import Design
from lineal.formula.labels import named_listing, named_term
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.glm.response import BinaryLevels, Response, response_for
from lineal.models.glm.settings import Settings, supports_firth
from lineal.numerics.arrays import Array, column_norms, weighted_sum
from lineal.numerics.curves.roots import monotone_root
from lineal.numerics.glm.families import Binomial, Family, NegativeBinomial
from lineal.numerics.glm.irls import Optimum, maximise, pilot
from lineal.numerics.glm.likelihood import Likelihood, LoadedLikelihood, Point, StreamedLikelihood
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import Summary, choose_shift, merged, summarise
from lineal.prose import say

_MOST_THETA = 1e8
_INFINITE_THETA = _MOST_THETA / 1000
_MOST_THETA_STEPS = 100
_SLIGHT_PENALTY = 0.01  # A penalty that costs less deviance than this has not made a peak of its own.
_MOST_SINGLE_TERM_WORK = 2_000_000


@dataclass(frozen=True)
class LikelihoodRule:
    """What turns any rows of a problem into their likelihood. It holds no rows itself."""

    family: Family
    link: Link
    shift: Array
    levels: BinaryLevels

    def on(self, problem: LoadedProblem, response: Response | None = None) -> LoadedLikelihood:
        response = response or response_for(problem, self.family, self.levels)
        return LoadedLikelihood(
            family=self.family,
            link=self.link,
            shift=self.shift,
            matrix=problem.matrix,
            y=response.y,
            weights=response.weights,
            offset=problem.used_offset,
            trials=response.trials,
        )

    def each(self, problem: Problem, work: Callable[[LoadedLikelihood], Outcome]) -> Iterator[Outcome]:
        return problem.each(partial(self._on_part, work))

    def _on_part(self, work: Callable[[LoadedLikelihood], Outcome], part: LoadedProblem) -> Outcome:
        return work(self.on(part))


def likelihood_of(problem: Problem, family: Family, link: Link) -> tuple[Likelihood, Response]:
    """Return a problem's likelihood, and its response, which of streamed data is that of the first rows."""
    head = problem.head
    response = response_for(head, family)
    rule = LikelihoodRule(family, link, choose_shift(head.matrix, response.weights), response.levels)
    of_head = rule.on(head, response)
    if not problem.is_streamed:
        return of_head, response
    parts = partial(rule.each, problem)
    return StreamedLikelihood(family=family, link=link, shift=rule.shift, head=of_head, parts=parts), response


def loaded(likelihood: Likelihood, purpose: str) -> LoadedLikelihood:
    if not isinstance(likelihood, LoadedLikelihood):
        raise needs_memory(purpose)
    return likelihood


def design_summary(likelihood: Likelihood) -> Summary:
    """Summarise the design under the prior weights alone."""
    return merged(likelihood.each(_design_summary_of))


def _design_summary_of(part: LoadedLikelihood) -> Summary:
    return summarise(part.matrix, part.weights)


@dataclass(frozen=True)
class Maximum:
    """A fit of all a design's columns. `solution` is its last step's, with the coefficients that were reached."""

    likelihood: Likelihood
    optimum: Optimum
    solution: Solution
    doubts: tuple[str, ...]


def fit_design(likelihood: Likelihood, problem: Problem, settings: Settings) -> Maximum:
    design = problem.design
    if settings.firth:
        likelihood = loaded(likelihood, "Firth's method")
    free, floors, start = _independent_columns(likelihood, design)
    optimum = optimum_of(likelihood, free, start)
    doubts = []
    if settings.firth:
        likelihood = replace(loaded(likelihood, "Firth's method"), penalised=free)
        optimum = _highest_penalised_peak(likelihood, free, optimum)
    if settings.estimates_theta:
        likelihood, optimum = with_best_theta(likelihood, free, optimum)
        if isinstance(likelihood.family, NegativeBinomial) and likelihood.family.theta > _INFINITE_THETA:
            doubts.append("Theta is infinite: the counts are not overdispersed. This is the fit of family='poisson'.")
    if optimum.divergence:
        doubts.append(_separation_message(likelihood, problem, free, optimum.divergence))

    only_free = np.where(np.isin(design.columns, free), 0, np.inf)
    solution = solve(optimum.summary, design.columns, np.array([likelihood.width]), only_free)
    solution = replace(solution, coef=optimum.point.coef[design.columns, None], floors=floors)
    return Maximum(likelihood, optimum, solution, tuple(doubts))


def _independent_columns(likelihood: Likelihood, design: Design) -> tuple[Array, Array, Point | None]:
    """Return the columns that are not aliased, all the columns' floors, and a start if a pilot fit gives one."""
    columns = design.columns

    def independent(summary: Summary) -> tuple[Array, Array]:
        floors = alias_floors(summary, columns, design.derived)
        return columns[solve(summary, columns, columns[:0], floors).kept], floors

    start = pilot(likelihood, columns)
    if start is not None:
        free, floors = independent(start.summary)
        if len(free) == len(columns):
            return free, floors, start.point
    # Aliasing is judged without working weights, which separation drives to zero.
    free, floors = independent(design_summary(likelihood))
    return free, floors, None


def optimum_of(likelihood: Likelihood, free: Array, start: Point | None = None) -> Optimum:
    """Return the maximum, or the state in which separation was found. A fit that finds neither is refused."""
    optimum = maximise(likelihood, free, start)
    has_failed = optimum is None or not optimum.is_settled
    if has_failed and start is not None and not np.delete(start.coef, free).any():
        optimum = maximise(likelihood, free)
    if optimum is not None and optimum.is_settled:
        return optimum
    safest = "log" if likelihood.family.has_scale else likelihood.family.links[0]
    hint = "Use fewer terms, or rescale extreme values" if likelihood.link.name == safest else f"Try link='{safest}'"
    raise LinealError(
        f"The fit did not converge: under the {likelihood.link.name} link, the likelihood has no maximum at which "
        f"all the means are possible. {hint}."
    )


def _highest_penalised_peak(likelihood: Likelihood, free: Array, plain: Optimum) -> Optimum:
    """Firth's penalised likelihood can have one peak near zero and another far out, so both ends are tried."""
    if not plain.converged:
        first = optimum_of(likelihood, free)
        second = maximise(likelihood, free, first.point.moved(first.point, 2))
    else:
        first = optimum_of(likelihood, free, plain.point)
        if first.deviance - plain.deviance < _SLIGHT_PENALTY:
            return first
        second = maximise(likelihood, free)
    is_higher = second is not None and second.converged and second.objective < first.objective - 1e-8
    return second if second is not None and is_higher else first


def with_best_theta(likelihood: Likelihood, free: Array, optimum: Optimum) -> tuple[Likelihood, Optimum]:
    """Alternate between the coefficients and the negative binomial's θ, which are orthogonal."""
    likelihood = loaded(likelihood, "Estimating theta, unless theta= is given,")
    y = likelihood.y
    weights = likelihood.case_weights
    counts, position = np.unique(y, return_inverse=True)
    frequencies = np.bincount(position, weights)

    def score(mu: Array, log_theta: float) -> float:
        theta = np.exp(log_theta)
        if theta >= _MOST_THETA:
            return -1.0
        of_counts = frequencies @ (special.digamma(counts + theta) - special.digamma(theta))
        return float(of_counts + weighted_sum(weights, (mu - y) / (mu + theta) - np.log1p(mu / theta)))

    theta = 1.0
    for _ in range(_MOST_THETA_STEPS):
        mu = likelihood.link.inverse(likelihood.eta(optimum.point))
        last_theta = theta
        theta = _MOST_THETA
        if weighted_sum(weights, (y - mu) ** 2 - y) > 0:  # The counts are overdispersed.
            theta = float(np.exp(monotone_root(partial(score, mu), np.log(last_theta), 0.5, rising=False)))
        likelihood = replace(likelihood, family=NegativeBinomial(theta=theta))
        optimum = optimum_of(likelihood, free, optimum.point)
        if abs(1 / theta - 1 / last_theta) < 1e-10 + 1e-9 / theta or theta > _INFINITE_THETA:
            return likelihood, optimum
    raise LinealError("The negative binomial's theta did not converge. Give theta=, or use family='quasipoisson'.")


def _separating_terms(likelihood: Likelihood, design: Design, free: Array, divergence: Point) -> list[str]:
    """Return the terms that move as the fit diverges, or those of them that separate the response on their own."""
    spreads = column_norms(design_summary(likelihood).root[1:])
    movement = (np.abs(divergence.coef) * spreads)[design.columns]
    columns_of = dict(zip(design.terms.labels, design.term_columns, strict=True))
    sizes = {label: movement[columns].max() for label, columns in columns_of.items()}
    moving = [label for label, size in sizes.items() if size > 1e-3 * max(sizes.values())]
    moving.sort(key=lambda label: -sizes[label])
    if not 1 < len(moving) < _MOST_SINGLE_TERM_WORK / likelihood.totals.n / len(free):
        return moving
    separating_alone = []
    for label in moving:
        own_columns = np.intersect1d(design.columns[columns_of[label]], free)
        optimum = maximise(likelihood, np.union1d(0, own_columns))
        if optimum and optimum.divergence:
            separating_alone.append(label)
    return separating_alone or moving


def _separation_message(likelihood: Likelihood, problem: Problem, free: Array, divergence: Point) -> str:
    names = {str(name): name for name in (named_term(term, problem.frame.labels) for term in problem.terms.terms)}
    terms = [names[label] for label in _separating_terms(likelihood, problem.design, free, divergence)]
    if isinstance(likelihood.family, Binomial):
        fault = "predicts the outcome perfectly in some or all rows"
    else:
        fault = "singles out rows that are all zero"
    has_firth = supports_firth(likelihood.family, likelihood.link) and not problem.terms.random
    has_firth = has_firth and problem.sampling is None
    remedy = "Use method='firth', or merge" if has_firth else "Merge"
    return say(
        "Separation: {} {}, so the fit has not converged. The coefficients involved are really infinite, and their "
        "errors and Wald tests mean nothing. {} rare levels or drop the term.",
        named_listing(terms),
        fault,
        remedy,
    )
