"""Power by simulation from a fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.analysis.power.assumed_effect import AssumedEffect
from lineal.analysis.power.quantities import checked_count, require_direction
from lineal.analysis.power.resizing import Resizer
from lineal.analysis.power.simulated_power import SimulatedPower
from lineal.analysis.requirements import require, require_model, require_one_scale
from lineal.errors import LinealError, listing, require_choice, warn, warnings_held
from lineal.formula.labels import named_expression
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.estimates import Estimates
from lineal.models.core.model import Model
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.simulation import Simulation
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import MOST_REPLICATES, chosen_seed
from lineal.numerics.distributions.tails import Alternative, t_p_value
from lineal.numerics.runtime.parallel import one_blas_thread
from lineal.numerics.runtime.progress import with_progress
from lineal.options import refuse_unused
from lineal.prose import console_only, either, say

_USUAL_SIMULATIONS = 1000
_MOST_ROWS = 10_000_000
_FAILURE_SHARE_TO_WARN = 0.01
_NO_DISTRIBUTION = (
    "It draws from the model's distribution, which a fit from lm, lmer, glmer or a glm with one linear predictor has, "
    "unless its family is quasi or its errors are robust or clustered. For clusters use lmer, and for overdispersion "
    "family='negative_binomial'."
)
_ESTIMATED_EFFECT = (
    "The effect is the fit's own estimate, which is uncertain, and too large on average if it was chosen for being "
    "significant."
)


@dataclass(frozen=True, eq=False)
class _Simulator:
    """This runs studies in which an effect is true, and tests it in each."""

    fit: Model
    simulation: Simulation
    assumed: AssumedEffect
    alternative: Alternative
    resizer: Resizer

    def p_values(self, n: int, count: int, seed: int) -> Iterator[float]:
        """Yield the p-value of each study of n units, which is NaN if the model could not be fitted to it."""
        generator = np.random.Generator(np.random.SFC64([seed, n]))
        predictor = self.fit.predictors[0]
        n_designs = count if n % self.resizer.n_units else 1
        for _ in range(n_designs):
            problem = self.resizer.resized(n, generator)
            eta = problem.matrix.times(predictor.on_matrix(self.assumed.coef))
            if problem.offset is not None:
                eta = eta + problem.offset
            yield from map(self._p_value, self.simulation.studies(problem, eta, generator, count // n_designs))

    def _p_value(self, estimates: Estimates | None) -> float:
        if estimates is None:
            return math.nan
        # The slopes are counted from the end, as a study that lacks some category has fewer thresholds.
        contrasts = np.eye(len(estimates.coef))[self.assumed.columns - len(self.assumed.coef)]
        estimate, error = estimates.combine(contrasts)
        # Under separation, the coefficients that do not diverge still have their tests.
        has_failed = not estimates.converged and estimates.divergence is None
        if has_failed or not (error > 0).all():
            return math.nan
        if len(contrasts) > 1:
            return estimates.joint(contrasts).p_value
        return float(t_p_value(estimate[0] / error[0], estimates.df(contrasts)[0], self.alternative))


def simulated_power(
    given: object,
    term: str | None,
    effect: Any,
    n: Any,
    along: str | None,
    alpha: float,
    alternative: Alternative,
    simulations: int | None,
    seed: int | None,
) -> SimulatedPower:
    """Return the share of simulated studies of each size in which the term is significant."""
    fit = require_model(given, "power")
    simulation = require(fit, Simulation, "power", _NO_DISTRIBUTION)
    require_one_scale(fit, "power")
    predictor = fit.predictors[0]
    problem = fit.problem.loaded("power")
    _require_sound(fit.estimates)
    count = checked_count(
        "simulations", _USUAL_SIMULATIONS if simulations is None else simulations, 10, MOST_REPLICATES
    )
    seed = checked_count("seed", chosen_seed(seed), 0, 2**53)

    matrix = problem.matrix.times(predictor.on_matrix(np.eye(len(fit.estimates.coef))))
    assumed = AssumedEffect.of(fit, term, effect, matrix)
    if len(assumed.columns) == 1:
        require_direction(assumed.values[0], alternative)
    elif alternative != "two-sided":
        raise LinealError(
            f"'{term}' has several coefficients, so it has no direction. Name one, or leave out alternative=."
        )

    rows = _counted_rows(problem)
    units, unit = _counted_units(fit, simulation, along, is_resized=n is not None)
    resizer = Resizer.of(problem, units, rows, matrix, assumed.columns)
    own_size = resizer.n_units
    least = len(assumed.coef) + 1 if units.are_rows else 2
    sizes = [own_size] if n is None else _checked_sizes(n, least, _MOST_ROWS * own_size // len(rows))

    notes = list(assumed.notes)
    if outcome := fit.capability(BinaryOutcome):
        notes.append(say("The event is {}.", outcome.event))
    if effect is None:
        if own_size in sizes:
            raise LinealError(
                f"Power for the fit's own estimate and its own {own_size:,} {unit!s} is observed power, which only "
                "restates the p-value. Give effect=, the smallest that would matter, or another n=."
            )
        notes.insert(0, _ESTIMATED_EFFECT + console_only(" Give effect=, the smallest that would matter."))
        warn(notes[0])

    simulator = _Simulator(fit, simulation, assumed, alternative, resizer)
    studies = (p_value for size in sizes for p_value in simulator.p_values(size, count, seed))
    with warnings_held(), one_blas_thread:
        p_values = np.fromiter(with_progress(studies, len(sizes) * count, "Simulating"), float).reshape(-1, count)
    failures = np.isnan(p_values).sum(axis=1)
    return SimulatedPower(
        model=fit.title,
        response=problem.response_label,
        assumed=assumed,
        is_estimate=effect is None,
        unit=unit,
        sizes=np.array(sizes),
        significant=(p_values < alpha).sum(axis=1),
        failures=failures,
        simulations=count,
        seed=seed,
        alpha=alpha,
        alternative=alternative,
        notes=[*notes, *_failure_note(failures, sizes, count)],
    )


def _require_sound(estimates: Estimates) -> None:
    """Refuse a fit whose coefficients or variance cannot stand for the truth."""
    if not estimates.converged:
        raise LinealError(f"power cannot take this fit's coefficients as true. {estimates.failure}")
    if not (np.isfinite(estimates.root).all() and estimates.root.any()):
        raise LinealError("power needs the residual variation, and this fit is exact. Use fewer terms or more rows.")


def _counted_units(fit: Model, simulation: Simulation, along: str | None, *, is_resized: bool) -> tuple[Units, str]:
    """Return what n counts, and its name in the plural."""
    groupings = simulation.groupings
    if not groupings:
        refuse_unused("this model has no groups, and n counts its rows", along=along is not None)
        name = fit.units.name
        return fit.units, either(name, say("observations" if fit.units.are_rows else name))
    if along is None and is_resized and fit.units.crossed_with:
        raise LinealError(f"The groupings {listing(groupings)} cross each other. Give along= the one that n counts.")
    name = next(iter(groupings)) if along is None else along
    require_choice("along", name, groupings)
    return groupings[name], say("levels of {}", named_expression(name, fit.problem.frame.labels))


def _counted_rows(problem: LoadedProblem) -> Array:
    return np.arange(problem.n_rows) if problem.weights is None else np.flatnonzero(problem.weights)


def _checked_sizes(n: Any, least: int, most: int) -> list[int]:
    sizes = sorted({checked_count("n", size, least, most) for size in (n if np.ndim(n) else [n])})
    if not sizes:
        raise LinealError("n= is empty. Give one size or several.")
    return sizes


def _failure_note(failures: Array, sizes: list[int], count: int) -> list[str]:
    if not failures.any():
        return []
    if failures.min() == count:
        raise LinealError(
            f"The term could not be tested in any simulated study of size {sizes[-1]:,}. Give a larger n=."
        )
    note = say(
        "In {} of {} studies the term could not be tested, as under separation, and these count as not significant.",
        int(failures.sum()),
        count * len(sizes),
    )
    if failures.max() > _FAILURE_SHARE_TO_WARN * count:
        warn(note)
    return [note]
