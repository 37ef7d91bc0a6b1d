"""The weights of the usual contrasts among a row of estimates."""

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from lineal.errors import LinealError, listing, require_choice, suggestion
from lineal.numerics.arrays import Array
from lineal.options import refuse_unused
from lineal.prose import either, paper_string

ContrastName: TypeAlias = Literal["pairwise", "control", "consecutive", "poly"]
ContrastMethod: TypeAlias = ContrastName | Mapping[str, Any] | ArrayLike
MOST_COMPARED = 300
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")


def contrast_weights(
    method: ContrastMethod, names: Sequence[str], reference: object = None, sign: str = "-"
) -> tuple[list[str], Array]:
    """Return the contrasts' names, and a row of weights for each. A pair's name has `sign` between its levels."""
    count = len(names)
    if not 2 <= count <= MOST_COMPARED:
        raise LinealError(f"Contrasts are among 2 to {MOST_COMPARED} estimates, and there are {count}. Use by= or at=.")
    is_control = isinstance(method, str) and method == "control"
    refuse_unused("only method='control' has a reference", reference=reference is not None and not is_control)
    if not isinstance(method, str):
        return _custom(method, names)
    require_choice("method", method, get_args(ContrastName))
    if method == "poly":
        return list(_DEGREES[: count - 1]), _whole_polynomials(count)
    if method == "pairwise":
        pairs = list(itertools.combinations(range(count), 2))
    elif method == "consecutive":
        pairs = list(itertools.pairwise(range(count)))
    else:
        control = 0 if reference is None else _position(str(reference), names)
        pairs = [(control, j) for j in range(count) if j != control]
    earlier, later = np.array(pairs).T
    identity = np.eye(count)
    return pair_names(names, earlier, later, sign), identity[later] - identity[earlier]


def pair_names(names: Sequence[str], earlier: Array, later: Array, sign: str = "-") -> list[str]:
    """Name the comparisons of the levels at the `later` positions with those at the `earlier`."""
    between: str = f" {sign} "
    if sign == "-":  # A minus would be hard to read beside a name such as "−1 SD".
        between = either(between, " vs. " if any(paper_string(name)[:1] in "−+" for name in names) else " − ")
    return [names[j] + between + names[i] for i, j in zip(earlier, later, strict=True)]


def _position(level: str, names: Sequence[str]) -> int:
    if level not in names:
        raise LinealError(f"There is no level '{level}'. {suggestion(level, names)}")
    return names.index(level)


def _custom(given: Mapping[str, Any] | ArrayLike, names: Sequence[str]) -> tuple[list[str], Array]:
    if not isinstance(given, Mapping):
        given = {f"contrast {i + 1}": row for i, row in enumerate(np.atleast_2d(given))}
    rows = []
    for label, weights in given.items():
        if isinstance(weights, Mapping):
            by_level = weights
            weights = np.zeros(len(names))
            for level, weight in by_level.items():
                weights[_position(str(level), names)] = weight
        if np.shape(weights) != (len(names),) or not np.any(weights):
            raise LinealError(
                f"'{label}' needs a weight for each of {listing(names)}, not all zero. Or give them by name."
            )
        rows.append(weights)
    return list(map(str, given)), np.array(rows, float)


def _whole_polynomials(count: int) -> Array:
    """Return the textbook's integer weights, by the three-term recurrence in exact fractions."""
    points = [Fraction(2 * i - count + 1) for i in range(count)]
    before = [Fraction(1)] * count
    current = points
    rows = []
    for _ in _DEGREES[: count - 1]:
        denominator = math.lcm(*(value.denominator for value in current))
        whole = [int(value * denominator) for value in current]
        rows.append([value // math.gcd(*whole) for value in whole])
        ratio = Fraction(sum(value**2 for value in current)) / sum(value**2 for value in before)
        following = [x * now - ratio * last for x, now, last in zip(points, current, before, strict=True)]
        before = current
        current = following
    return np.array(rows, float)
