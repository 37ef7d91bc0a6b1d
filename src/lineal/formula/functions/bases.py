"""Polynomial and spline bases."""

import itertools
import math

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


def _orthogonal(call: Arguments, x: Array, node: Node, degree: int) -> OrthogonalPolynomials:
    polynomials = call.observed(x, node).polynomials(degree)
    if polynomials is None:
        raise call.error("the degree must be less than the number of distinct values. Lower it")
    return polynomials


def _poly(call: Arguments) -> Column:
    for keyword, node in list(call.rest):
        if keyword and not "degree".startswith(keyword):
            raise call.error(f"'{keyword}' is not expected. The options are 'degree' and 'raw'")
        if "degree" not in call and (keyword or not node.names()):
            call.nodes["degree"] = node
            call.rest.remove((keyword, node))
    columns = [call.vector(), *(call.others() if call.rest else ())]
    require_same_length(call.text, *columns)
    variables, degree = [numbers(column, call.text) for column in columns], call.whole("degree", 1, MOST_DEGREE, 1)
    if math.comb(degree + len(variables), degree) > MOST_BASIS_COLUMNS or len(variables) > 6:
        raise call.error(f"there would be over {MOST_BASIS_COLUMNS} columns or 6 variables. Use fewer")
    if call.flag("raw"):
        powers = [[x**k for k in range(1, degree + 1)] for x in variables]
    else:
        nodes = [call.nodes["x"], *(node for _, node in call.rest)]
        bases = call.learnt(lambda: [_orthogonal(call, *each, degree) for each in zip(variables, nodes, strict=True)])
        powers = [basis(x) for basis, x in zip(bases, variables, strict=True)]
    if len(variables) == 1:
        return as_columns(tuple(powers[0]))
    grid = (reverse[::-1] for reverse in itertools.product(range(degree + 1), repeat=len(variables)))
    orders = [order for order in grid if 0 < sum(order) <= degree]
    products = (math.prod(powers[i][k - 1] for i, k in enumerate(order) if k) for order in orders)
    return as_columns(tuple(map(np.asarray, products)), [".".join(map(str, order)) for order in orders])


def _knots(call: Arguments, x: Array, without_knots: int) -> tuple[Array, Array]:
    """Interior knots at even quantiles unless they are given, and the boundary."""
    observed = call.observed(x)
    given = "Boundary.knots" in call
    boundary = (
        np.sort(call.numbers("Boundary.knots")) if given else np.array([observed.moments.low, observed.moments.high])
    )
    if len(boundary) != 2 or not 0 < boundary[1] - boundary[0] < np.inf:
        raise call.error("a spline needs two distinct boundary knots. Use a column that varies")
    if "knots" in call:
        interior = np.sort(call.numbers("knots"))
        if len(interior) > MOST_BASIS_COLUMNS or not ((interior > boundary[0]) & (interior < boundary[1])).all():
            raise call.error(f"give up to {MOST_BASIS_COLUMNS} knots between {boundary[0]:g} and {boundary[1]:g}")
        return interior, boundary
    count = call.whole("df", without_knots, MOST_BASIS_COLUMNS, without_knots) - without_knots
    if not count:
        return np.zeros(0), boundary
    values = observed.values
    inside = Observed(call.text, values[(values >= boundary[0]) & (values <= boundary[1])]).values
    interior = np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1])
    # Ties can put a quantile on the boundary; it moves an eighth of the way to the next knot.
    for end in boundary:
        if (tied := interior == end).any():
            others = np.concatenate([interior[~tied], boundary[boundary != end]])
            interior[tied] += (others[np.abs(others - end).argmin()] - end) / 8
            warn(f"In {call.text}, ties put a knot on the boundary, so it was moved inside. Consider a lower df.")
    return interior, boundary


def _ns(call: Arguments) -> Column:
    x, intercept = call.numbers(), call.flag("intercept")
    interior, boundary = call.learnt(lambda: _knots(call, x, 1 + intercept))
    return as_columns(tuple(np.ascontiguousarray(natural_spline(x, interior, boundary, intercept).T)))


def _bs(call: Arguments) -> Column:
    x, intercept, degree = call.numbers(), call.flag("intercept"), call.whole("degree", 1, MOST_DEGREE, 3)
    interior, boundary = call.learnt(lambda: _knots(call, x, degree + intercept))
    if ((x < boundary[0]) | (x > boundary[1])).any():
        warn(f"{call.text} is taken beyond its boundary knots, where it can swing widely. ns() stays straight there.")
    return as_columns(tuple(np.ascontiguousarray(b_spline(x, interior, boundary, degree, intercept).T)))


FUNCTIONS = {
    "poly": Function(_poly, ("x", "...", "degree", "raw")),
    "ns": Function(_ns, ("x", "df", "knots", "intercept", "Boundary.knots")),
    "bs": Function(_bs, ("x", "df", "knots", "degree", "intercept", "Boundary.knots")),
}
