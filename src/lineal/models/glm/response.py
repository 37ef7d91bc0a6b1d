"""A family by name, and the response as that family needs it."""

from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric
from lineal.errors import LinealError, listing, require_choice, suggestion, warn
from lineal.formula.design import numeric_response, response_column
from lineal.formula.model_frame import refuse_spoilt_numbers
from lineal.models.core.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Gamma, Gaussian, NegativeBinomial, Poisson
from lineal.numerics.glm.links import LINKS, Link

Events = tuple[str, ...]  # a two-level response's levels, the event second

_FAMILIES: dict[str, Family] = {
    "binomial": Binomial(),
    "quasibinomial": Binomial(quasi=True),
    "poisson": Poisson(),
    "quasipoisson": Poisson(quasi=True),
    "negative_binomial": NegativeBinomial(),
    "gamma": Gamma(),
    "gaussian": Gaussian(),
}


def family_and_link(family: str, link: str | None) -> tuple[Family, Link]:
    name = str(family).lower().replace(".", "_").replace(" ", "_").replace("negbin", "negative_binomial")
    if name not in _FAMILIES:
        raise LinealError(f"family={family!r} is not known. {suggestion(name, _FAMILIES)}")
    require_choice("link", link or _FAMILIES[name].links[0], _FAMILIES[name].links)
    return _FAMILIES[name], LINKS[link or _FAMILIES[name].links[0]]


@dataclass(frozen=True)
class Response:
    """On the rows in use. A binomial `y` is a share, and its `weights` include the `trials`."""

    y: Array
    weights: Array | None
    trials: Array | None = None
    event: str = ""
    levels: Events = ()


def binary_outcome(name: str, column: Column, rows: Array | None = None, levels: Events = ()) -> tuple[Array, str]:
    """Numbers as they are, or 1 for the second of two levels; and the event's name."""
    assert not isinstance(column, Matrix)
    column = column if rows is None else column.take(rows)
    if isinstance(column, Numeric):
        return column.floats, "TRUE" if column.kind == "logical" else "1"
    refuse_spoilt_numbers(name, column)
    levels = tuple(dict.fromkeys(levels + column.used_levels()))
    if len(levels) != 2:
        raise LinealError(
            f"'{name}' must have two levels, but has {len(levels)}: {listing(levels)}. Name the event, as in "
            f"I({name} == '{levels[-1]}')."
        )
    return column.with_levels(levels).lookup(np.array([0.0, 1.0])), levels[1]


def response_for(problem: Problem, family: Family, events: Events = ()) -> Response:
    (node, column), model = response_column(problem.model), problem.model
    if isinstance(family, Binomial):
        response = _binomial(problem, node.label, column, family, events)
    else:
        numeric = numeric_response(model)
        if isinstance(numeric, Matrix):
            raise LinealError(f"'{node.text}' has two columns, which only suits family='binomial'. Give one response.")
        response = Response(model.used(numeric.floats), problem.weights)
    y, low = response.y, response.y.min(initial=1)
    if isinstance(family, Gamma | Poisson) and (low < 0 or (low == 0 and isinstance(family, Gamma))):
        need = "positive" if isinstance(family, Gamma) else "zero or more"
        raise LinealError(
            f"'{node.label}' must be {need} for the {family.name} family, but has {low:g}. Choose another."
        )
    if isinstance(family, Poisson) and not family.quasi and (fractions := np.abs(y - y.round()) > 1e-7).any():
        raise LinealError(
            f"'{node.label}' must be whole counts for the {family.name} family, but has {y[fractions][0]:g}. For a "
            "rate, give the count and offset(log(exposure)); otherwise use family='quasipoisson'."
        )
    used = y if response.weights is None else y[response.weights > 0]
    if not problem.is_part and (not len(used) or (np.ptp(used) == 0 and used[0] in family.bounds)):
        raise LinealError(f"'{node.label}' is the same in every row, so there is nothing to model. Check the data.")
    return response


def _binomial(problem: Problem, name: str, column: Column, family: Family, events: Events = ()) -> Response:
    weights, trials = problem.weights, None
    if isinstance(column, Matrix):
        counts = [problem.model.used(values).astype(float) for values in column.columns]
        if len(counts) != 2 or min(values.min(initial=0) for values in counts) < 0:
            raise LinealError(
                f"'{name}' must be cbind(successes, failures), with neither negative. Check both columns."
            )
        trials = counts[0] + counts[1]
        y, event = counts[0] / np.where(trials > 0, trials, 1), f"a success, the first column of {name}"
        weights = trials if weights is None else weights * trials
    else:
        if isinstance(column, Factor):
            events = events or column.used_levels(None if problem.is_part else problem.model.rows)
        y, level = binary_outcome(name, column, problem.model.rows, events)
        event = f"{name} = {level}"
    if y.min(initial=0) < 0 or y.max(initial=0) > 1:
        raise LinealError(
            f"'{name}' must lie from 0 to 1 for the {family.name} family, but runs from {y.min():g} to {y.max():g}. "
            f"Use factor({name}) for two categories, or cbind(successes, failures) for counts."
        )
    mixed = (y > 0) & (y < 1)
    if mixed.any() and not isinstance(column, Factor | Matrix):
        event = f"what {name} is the share of"
    sizes = trials if trials is not None else 1.0 if weights is None else weights
    if not family.quasi and (mixed.any() or weights is not None):
        broken = np.abs(sizes * y - np.round(sizes * y)) > 1e-3
        if (broken & mixed).any() and weights is None:
            raise LinealError(
                f"'{name}' holds proportions, so the binomial family needs the numbers of trials as weights=. "
                "Without them, use family='quasibinomial'."
            )
        if broken.any():
            warn(f"'{name}' times its weights is not whole successes. For sampling weights, add vcov='HC0'.")
    return Response(y, weights, trials, event, events)
