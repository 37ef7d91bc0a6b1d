"""These functions build polynomial and spline bases."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from lineal.data.columns import Column
from lineal.errors import warn
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.functions.observed import Observed
from lineal.formula.functions.vectors import as_columns
from lineal.formula.operators import numbers, require_same_length
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array
from lineal.numerics.curves.polynomials import OrthogonalPolynomials
from lineal.numerics.curves.splines import b_spline, natural_spline

MOST_DEGREE = 30
MOST_BASIS_COLUMNS = 500
_MOST_POLY_VARIABLES = 6


def _poly(call: Arguments) -> Column:
    """Return the orthogonal or raw polynomials in one variable or several."""
    variables, degree = _poly_arguments(call)
    bases = _poly_bases(call, variables, degree)
    if len(bases) == 1:
        return as_columns(tuple(bases[0]))
    return _products(bases, degree)


def poly_slopes(call: Arguments, slope_of: Callable[[Node], Array | None]) -> Column | None:
    """Return the derivatives of poly()'s columns, given a way to those of its variables. None stands for zero."""
    variables, degree = _poly_arguments(call)
    inner = [slope_of(node) for node in (call.nodes["x"], *(node for _, node in call.dots))]
    if all(slope is None for slope in inner):
        return None
    bases = _poly_bases(call, variables, degree)
    combinations = _degree_combinations(len(bases), degree)
    columns = np.zeros((len(combinations), max(map(len, variables))))
    for i, (x, slope) in enumerate(zip(variables, inner, strict=True)):
        if slope is None:
            continue
        if call.flag("raw"):
            own = [power * x ** (power - 1) for power in range(1, degree + 1)]
        else:
            own = call.remembered[i].slopes(x)
        differentiated = [*bases[:i], own, *bases[i + 1 :]]
        for column, degrees in zip(columns, combinations, strict=True):
            if degrees[i]:
                column += slope * _product(differentiated, degrees)
    return as_columns(tuple(columns))


def _poly_arguments(call: Arguments) -> tuple[list[Array], int]:
    """Return poly()'s variables and its degree."""
    _take_degree_from_dots(call)
    columns = [call.vector()]
    if call.dots:
        columns += call.dot_vectors()
    require_same_length(call.text, *columns)
    variables = [numbers(column, call.text) for column in columns]
    degree = call.integer("degree", 1, MOST_DEGREE, default=1)
    if math.comb(degree + len(variables), degree) > MOST_BASIS_COLUMNS or len(variables) > _MOST_POLY_VARIABLES:
        raise call.error(
            f"there would be over {MOST_BASIS_COLUMNS} columns or {_MOST_POLY_VARIABLES} variables. Use fewer"
        )
    return variables, degree


def _poly_bases(call: Arguments, variables: list[Array], degree: int) -> list[list[Array]]:
    """Return each variable's polynomials, from degree 1 up."""
    if call.flag("raw"):
        return [[x**power for power in range(1, degree + 1)] for x in variables]
    polynomials = call.learnt(lambda: _orthogonal_polynomials(call, variables, degree))
    return [evaluate(x) for evaluate, x in zip(polynomials, variables, strict=True)]


def _take_degree_from_dots(call: Arguments) -> None:
    """Find the degree among poly()'s variables, where it lands if it is given by position or by an abbreviation."""
    variables = []
    for keyword, node in call.dots:
        if keyword and not "degree".startswith(keyword):
            raise call.error(f"'{keyword}' is not expected. The options are 'degree' and 'raw'")
        is_degree = bool(keyword) or not node.names()
        if is_degree and "degree" not in call:
            call.nodes["degree"] = node
        elif is_degree:
            raise call.error("the degree is given twice. Give it once")
        else:
            variables.append((keyword, node))
    call.dots = variables


def _orthogonal_polynomials(call: Arguments, variables: list[Array], degree: int) -> list[OrthogonalPolynomials]:
    """Learn the orthogonal polynomials of each variable."""
    nodes = [call.nodes["x"], *(node for _, node in call.dots)]
    learnt = []
    for x, node in zip(variables, nodes, strict=True):
        polynomials = call.observed(x, node).polynomials(degree)
        if polynomials is None:
            raise call.error("the degree must be less than the number of distinct values. Lower it")
        learnt.append(polynomials)
    return learnt


def _products(bases: list[list[Array]], degree: int) -> Column:
    """Return the products of the variables' polynomials, up to a total degree.

    As in R, a column is named by the degree of each variable, as in "2.0", and the first variable varies fastest.
    """
    combinations = _degree_combinations(len(bases), degree)
    names = [".".join(map(str, degrees)) for degrees in combinations]
    return as_columns(tuple(_product(bases, degrees) for degrees in combinations), names)


def _degree_combinations(n_variables: int, degree: int) -> list[tuple[int, ...]]:
    """Return each column's degree in each variable."""
    combinations = itertools.product(range(degree + 1), repeat=n_variables)
    return [degrees[::-1] for degrees in combinations if 0 < sum(degrees) <= degree]


def _product(bases: list[list[Array]], degrees: tuple[int, ...]) -> Array:
    return np.asarray(math.prod(basis[k - 1] for basis, k in zip(bases, degrees, strict=True) if k > 0))


def _ns(call: Arguments) -> Column:
    """Return the basis of a natural cubic spline."""
    x = call.numbers()
    intercept = call.flag("intercept")
    least_df = 2 if intercept else 1
    interior, boundary = call.learnt(lambda: _knots(call, x, least_df))
    return _split_into_columns(natural_spline(x, interior, boundary, intercept))


def _bs(call: Arguments) -> Column:
    """Return a B-spline basis."""
    x = call.numbers()
    intercept = call.flag("intercept")
    degree = call.integer("degree", 1, MOST_DEGREE, default=3)
    least_df = degree + 1 if intercept else degree
    interior, boundary = call.learnt(lambda: _knots(call, x, least_df))
    if ((x < boundary[0]) | (x > boundary[1])).any():
        warn(f"{call.text} is taken beyond its boundary knots, where it can swing widely. ns() stays straight there.")
    return _split_into_columns(b_spline(x, interior, boundary, degree, intercept))


def spline_slopes(call: Arguments, *, is_natural: bool) -> list[Array]:
    """Return the derivative in x of each column of a fitted ns() or bs()."""
    x = call.numbers()
    interior, boundary = call.remembered
    intercept = call.flag("intercept")
    if is_natural:
        return list(natural_spline(x, interior, boundary, intercept, slopes=True).T)
    degree = call.integer("degree", 1, MOST_DEGREE, default=3)
    return list(b_spline(x, interior, boundary, degree, intercept, slopes=True).T)


def _split_into_columns(basis: Array) -> Column:
    return as_columns(tuple(np.ascontiguousarray(basis.T)))


def _knots(call: Arguments, x: Array, least_df: int) -> tuple[Array, Array]:
    """Return a spline's interior and boundary knots. It has `least_df` columns, and one more for each interior knot."""
    observed = call.observed(x)
    if "Boundary.knots" in call:
        boundary = np.sort(call.numbers("Boundary.knots"))
    else:
        boundary = np.array([observed.moments.low, observed.moments.high])
    if len(boundary) != 2 or not 0 < boundary[1] - boundary[0] < np.inf:
        raise call.error("a spline needs two distinct boundary knots. Use a column that varies")
    low, high = boundary

    if "knots" in call:
        if "df" in call:
            raise call.error("'df' has no effect when 'knots' is given. Leave one of them out")
        interior = np.sort(call.numbers("knots"))
        if len(interior) > MOST_BASIS_COLUMNS or not ((interior > low) & (interior < high)).all():
            raise call.error(f"give up to {MOST_BASIS_COLUMNS} knots between {low:g} and {high:g}")
        return interior, boundary
    count = call.integer("df", least_df, MOST_BASIS_COLUMNS, default=least_df) - least_df
    if not count:
        return np.zeros(0), boundary
    return _quantile_knots(call, observed.values, boundary, count), boundary


def _quantile_knots(call: Arguments, values: Array, boundary: Array, count: int) -> Array:
    """Return knots at evenly spaced quantiles of the values that lie within the boundary."""
    is_inside = (values >= boundary[0]) & (values <= boundary[1])
    inside = Observed(call.text, values[is_inside]).values  # This is an error if there are none.
    knots: Array = np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1])
    # Ties can put a quantile on the boundary; it moves an eighth of the way to the next knot.
    for end in boundary:
        is_tied = knots == end
        if is_tied.any():
            others = np.concatenate([knots[~is_tied], boundary[boundary != end]])
            nearest = others[np.abs(others - end).argmin()]
            knots[is_tied] += (nearest - end) / 8
            warn(f"In {call.text}, ties put a knot on the boundary, so it was moved inside. Consider a lower df.")
    return knots


FUNCTIONS = {
    "poly": Function(_poly, ("x", "...", "degree", "raw")),
    "ns": Function(_ns, ("x", "df", "knots", "intercept", "Boundary.knots")),
    "bs": Function(_bs, ("x", "df", "knots", "degree", "intercept", "Boundary.knots")),
}
