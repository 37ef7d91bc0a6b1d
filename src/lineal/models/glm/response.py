"""The response as a family needs it."""

from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Column, Factor, Matrix
from lineal.errors import LinealError, warn
from lineal.formula.design import numeric_response, response_column
from lineal.formula.labels import named_variable
from lineal.models.core.observed import binary_outcome
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Gamma, Poisson
from lineal.prose import console_only, say

BinaryLevels = tuple[str, ...]  # A two-level response's levels, with the event second.


@dataclass(frozen=True)
class Response:
    """The response on the rows in use.

    Attributes:
        y: Its values. A binomial's are shares of the trials.
        weights: The prior weights, which for a binomial include the trials.
        trials: A binomial's numbers of trials, if the formula gives successes and failures.
        event: What a binomial counts, in words.
        levels: The levels of a categorical response.
        values: If the event is one of the response's two values, the other value and then the event's.
    """

    y: Array
    weights: Array | None
    trials: Array | None = None
    event: str = ""
    levels: BinaryLevels = ()
    values: tuple[str, ...] = ()


def response_for(problem: LoadedProblem, family: Family, levels: BinaryLevels = ()) -> Response:
    """Check the response against the family. A part of a stream is told the `levels` that the whole has."""
    node, column = response_column(problem.model)
    if isinstance(family, Binomial):
        response = _binomial(problem, named_variable(node, problem.frame.labels), column, levels)
        _check_shares(node.label, response, family, is_survey=problem.frame.sampling is not None)
    else:
        numeric = numeric_response(problem.model)
        if isinstance(numeric, Matrix):
            raise LinealError(f"'{node.text}' has two columns, which only suits family='binomial'. Give one response.")
        response = Response(problem.model.used(numeric.floats), problem.weights)
        _check_range(node.label, response.y, family)
    counted = response.y if response.weights is None else response.y[response.weights > 0]
    if not problem.is_part and (not len(counted) or (np.ptp(counted) == 0 and counted[0] in family.bounds)):
        raise LinealError(f"'{node.label}' is the same in every row, so there is nothing to model. Check the data.")
    return response


def _check_range(name: str, y: Array, family: Family) -> None:
    least = y.min(initial=1)
    allows_zero = isinstance(family, Poisson) or (isinstance(family, Gamma) and family.quasi)
    if family.bounds[0] == 0 and least <= 0 and not allows_zero:
        raise LinealError(f"'{name}' must be positive for the {family.name} family, but has {least:g}. Choose another.")
    if not allows_zero:
        return
    if least < 0:
        raise LinealError(
            f"'{name}' must be zero or more for the {family.name} family, but has {least:g}. Choose another."
        )
    if not family.quasi and (fractional := np.abs(y - y.round()) > 1e-7).any():
        raise LinealError(
            f"'{name}' must be whole counts for the {family.name} family, but has {y[fractional][0]:g}. For a "
            "rate, give the count and offset(log(exposure)); otherwise use family='quasipoisson'."
        )


def _binomial(problem: LoadedProblem, name: str, column: Column, levels: BinaryLevels) -> Response:
    if isinstance(column, Matrix):
        return _successes_and_failures(problem, name, column)
    if isinstance(column, Factor) and not levels:
        levels = column.used_levels(None if problem.is_part else problem.model.rows)
    y, level = binary_outcome(name, column, problem.model.rows, levels)
    if ((y > 0) & (y < 1)).any():
        return Response(y, problem.weights, event=say("what {} is the share of", name))
    other = next((each for each in levels if each != level), "FALSE" if level == "TRUE" else "0")
    return Response(y, problem.weights, event=say("{} = {}", name, level), levels=levels, values=(other, level))


def _successes_and_failures(problem: LoadedProblem, name: str, column: Matrix) -> Response:
    counts = [problem.model.used(values).astype(float) for values in column.columns]
    if len(counts) != 2 or min(values.min(initial=0) for values in counts) < 0:
        raise LinealError(f"'{name}' must be cbind(successes, failures), with neither negative. Check both columns.")
    successes, failures = counts
    trials = successes + failures
    weights = trials if problem.weights is None else problem.weights * trials
    y = successes / np.where(trials > 0, trials, 1)
    # A paper words the response as "a out of n", which has no columns.
    event = say("a success") + console_only(f", the first column of {name}")
    return Response(y, weights, trials, event)


def _check_shares(name: str, response: Response, family: Family, *, is_survey: bool) -> None:
    y = response.y
    if y.min(initial=0) < 0 or y.max(initial=0) > 1:
        raise LinealError(
            f"'{name}' must lie from 0 to 1 for the {family.name} family, but runs from {y.min():g} to {y.max():g}. "
            f"Use factor({name}) for two categories, or cbind(successes, failures) for counts."
        )
    if family.quasi or is_survey or (response.values and response.weights is None):
        return
    sizes = response.weights if response.trials is None else response.trials
    successes = y if sizes is None else sizes * y
    if (np.abs(successes - np.round(successes)) <= 1e-3).all():
        return
    if sizes is None:
        raise LinealError(
            f"'{name}' holds proportions, so the binomial family needs the numbers of trials as weights=. "
            "Without them, use family='quasibinomial'."
        )
    warn(f"'{name}' times its weights is not whole successes. For sampling weights, use li.survey.")
