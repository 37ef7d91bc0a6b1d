"""Reaching a generalised linear model's maximum, or saying why there is none."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from lineal.data.streams.source import needs_memory
from lineal.errors import LinealError, listing
from lineal.formula.design import Design
from lineal.models.core.problem import Problem
from lineal.models.glm.response import Events, response_for
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.curves.roots import crossing
from lineal.numerics.glm.families import Binomial, Family, NegativeBinomial, Poisson
from lineal.numerics.glm.irls import Likelihood, Outcome, Point, maximise, pilot
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.least_squares import alias_floors, solve
from lineal.numerics.linalg.row_summary import Summary, choose_shift, merged, summarise

MOST_THETA = 1e8
_MOST_SINGLE_TERM_WORK = 2_000_000


def plain_summary(likelihood: Likelihood) -> Summary:
    return merged(likelihood.each(lambda part: summarise(part.matrix, part.weights)))


def likelihood_of(
    problem: Problem, family: Family, link: Link, shift: Array | None = None, events: Events = ()
) -> Likelihood:
    head = problem.head
    response = response_for(head, family, events)
    shift = choose_shift(head.matrix, response.weights) if shift is None else shift
    offset = None if head.offset is None else head.model.used(head.offset)
    parts = partial(_each_likelihood, problem, family, link, shift, response.levels)
    return Likelihood(
        head.matrix,
        shift,
        response.y,
        response.weights,
        offset,
        family,
        link,
        None,
        response.trials,
        parts if problem.streamed else None,
    )


def _each_likelihood(
    problem: Problem, family: Family, link: Link, shift: Array, events: Events, work: Callable[[Likelihood], Any]
) -> Iterator[Any]:
    return problem.each(partial(_on_likelihood, work, family, link, shift, events))


def _on_likelihood(
    work: Callable[[Likelihood], Any], family: Family, link: Link, shift: Array, events: Events, part: Problem
) -> Any:
    return work(likelihood_of(part, family, link, shift, events))


def fit_independent(likelihood: Likelihood, design: Design) -> tuple[Array, Array, Outcome]:
    """The columns that are not aliased, their floors, and the fit on them."""
    columns, start = design.columns, pilot(likelihood, design.columns)
    # Aliasing is judged without working weights, which separation drives to zero.
    for sample in (True, False) if start else (False,):
        summary = start.summary if start and sample else plain_summary(likelihood)
        floors = alias_floors(summary, columns, design.derived)
        free = columns[solve(summary, columns, columns[:0], floors).kept]
        if len(free) == len(columns):
            break
        start = None
    return free, floors, reached(likelihood, free, start.point if start else None)


def reached(likelihood: Likelihood, free: Array, start: Point | None = None) -> Outcome:
    """The maximum, or the state in which separation was found."""
    outcome = maximise(likelihood, free, start)
    if start and not (outcome and (outcome.converged or outcome.escape)) and not np.delete(start.coef, free).any():
        outcome = maximise(likelihood, free)
    if outcome is None or not (outcome.converged or outcome.escape):
        usual = likelihood.family.links[0] if not likelihood.family.has_scale else "log"
        hint = "Use fewer terms, or rescale extreme values" if likelihood.link.name == usual else f"Try link='{usual}'"
        raise LinealError(
            f"The fit did not converge: under the {likelihood.link.name} link, the likelihood has no maximum at which "
            f"all the means are possible. {hint}."
        )
    return outcome


def with_best_theta(likelihood: Likelihood, free: Array, poisson: Outcome) -> tuple[Likelihood, Outcome]:
    """Alternate between the coefficients and the negative binomial's θ, which are orthogonal."""
    if likelihood.parts:
        raise needs_memory("Estimating theta, unless theta= is given,")
    y, outcome, theta = likelihood.y, poisson, 1.0
    weights = likelihood.prior
    counts, position = np.unique(y, return_inverse=True)
    frequencies = np.bincount(position, weights)
    for _ in range(100):
        mu = likelihood.link.inverse(likelihood.eta(outcome.point))

        def score(log_theta: float, mu: Array = mu) -> float:
            t = np.exp(log_theta)
            of_counts = frequencies @ (special.digamma(counts + t) - special.digamma(t))
            return float(of_counts + weights @ ((mu - y) / (mu + t) - np.log1p(mu / t))) if t < MOST_THETA else -1.0

        before, spread = theta, weights @ ((y - mu) ** 2 - y) > 0
        theta = float(np.exp(crossing(score, np.log(theta), 0.5, rising=False))) if spread else MOST_THETA
        likelihood = replace(likelihood, family=NegativeBinomial(theta=theta))
        outcome = reached(likelihood, free, outcome.point)
        if abs(1 / theta - 1 / before) < 1e-10 + 1e-9 / theta or theta > MOST_THETA / 1000:
            return likelihood, outcome
    raise LinealError("The negative binomial's theta did not converge. Give theta=, or use family='quasipoisson'.")


def separation_message(likelihood: Likelihood, design: Design, free: Array, escape: Point) -> str:
    """Name the terms that move as the fit escapes, or those that separate the response on their own."""
    spreads = column_norms(plain_summary(likelihood).root[1:])
    movement = (np.abs(escape.coef) * spreads)[design.columns]
    sizes = {label: movement[span].max() for label, span in zip(design.terms.labels, design.term_columns, strict=True)}
    terms = [label for label in sorted(sizes, key=lambda t: -sizes[t]) if sizes[label] > 1e-3 * max(sizes.values())]
    if 1 < len(terms) < _MOST_SINGLE_TERM_WORK / likelihood.totals[0] / len(free):
        spans = dict(zip(design.terms.labels, design.term_columns, strict=True))
        alone = {t: maximise(likelihood, np.union1d(0, np.intersect1d(design.columns[spans[t]], free))) for t in terms}
        terms = [term for term, fit in alone.items() if fit and fit.escape] or terms
    family = likelihood.family
    what = (
        "predicts the outcome perfectly in some or all rows"
        if isinstance(family, Binomial)
        else "singles out rows that are all zero"
    )
    firth = "Use method='firth', or merge" if supports_firth(likelihood) else "Merge"
    return (
        f"Separation: {listing(terms)} {what}, so the fit has not converged. The coefficients involved are really "
        f"infinite, and their errors and Wald tests mean nothing. {firth} rare levels or drop the term."
    )


def supports_firth(likelihood: Likelihood) -> bool:
    kind = type(likelihood.family), likelihood.link.name
    return kind in ((Binomial, "logit"), (Poisson, "log")) and not likelihood.family.quasi
