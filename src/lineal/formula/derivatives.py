"""This module differentiates a formula's expressions exactly, by the chain rule.

What an expression learnt from the fitted data, such as a mean or a set of knots, is a constant. A function that moves
in steps, such as cut() or a comparison, has no slope between its steps. At a corner, such as that of pmax(x, 5) at 5,
the slope is the mean of those on its two sides.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import special

from lineal.data.columns import Column, Matrix, Numeric
from lineal.data.frame import Frame
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.functions import FUNCTIONS
from lineal.formula.functions.arguments import Arguments
from lineal.formula.functions.bases import poly_slopes, spline_slopes
from lineal.formula.functions.summaries import FUNCTIONS as SUMMARIES
from lineal.formula.functions.vectors import as_columns
from lineal.formula.operators import apply_binary, numbers
from lineal.formula.syntax import Node
from lineal.numerics.arrays import EPSILON, Array

_ROOT_OF_TWO_PI = np.sqrt(2 * np.pi)
_SLOPES: dict[str, Callable[[Array], Array]] = {
    "abs": np.sign,
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "exp": np.exp,
    "expm1": np.exp,
    "log2": lambda x: 1 / (x * np.log(2)),
    "log10": lambda x: 1 / (x * np.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "sin": np.cos,
    "cos": lambda x: -np.sin(x),
    "tan": lambda x: 1 / np.cos(x) ** 2,
    "sinh": np.cosh,
    "cosh": np.sinh,
    "tanh": lambda x: 1 / np.cosh(x) ** 2,
    "asin": lambda x: 1 / np.sqrt(1 - x * x),
    "acos": lambda x: -1 / np.sqrt(1 - x * x),
    "atan": lambda x: 1 / (1 + x * x),
    "asinh": lambda x: 1 / np.sqrt(x * x + 1),
    "acosh": lambda x: 1 / np.sqrt(x * x - 1),
    "atanh": lambda x: 1 / (1 - x * x),
    "gamma": lambda x: special.gamma(x) * special.digamma(x),
    "lgamma": special.digamma,
    "pnorm": lambda x: np.exp(-x * x / 2) / _ROOT_OF_TWO_PI,
    "qnorm": lambda x: np.exp(special.ndtri(x) ** 2 / 2) * _ROOT_OF_TWO_PI,
    "plogis": lambda x: special.expit(x) * special.expit(-x),
    "qlogis": lambda x: 1 / (x * (1 - x)),
    "logit": lambda x: 1 / (x * (1 - x)),
}
_UNCHANGING = ("I", "offset", "as.numeric", "as.double", "as.character")
_CORNERED = ("abs", "pmin", "pmax", "ifelse", "bs")
_OTHERS = ("log", "scale", "poly", "ns", "cbind", "Pair")
_SMOOTH_OPERATORS = ("+", "-", "*", "/", "^")
_CONSTANTS = SUMMARIES.keys() - {"scale", "rank"}
_NUDGE = 64 * EPSILON  # A value that moves by this share of itself leaves a corner, whatever was rounded on the way.
_HUGE = 1e100
_ONE = np.ones(1)
_ZERO = np.zeros(1)


def _function_name(node: Node) -> str:
    return node.value.rpartition("::")[2] if node.kind == "call" else ""


def _is_step(node: Node) -> bool:
    """Tell whether an expression's outermost operation moves only in steps."""
    if node.kind == "call":
        return _function_name(node) not in (*_SLOPES, *_UNCHANGING, *_CORNERED, *_OTHERS, *_CONSTANTS)
    if node.kind == "chain":
        return node.marks[-1] not in (*_SMOOTH_OPERATORS, "%%")
    return node.kind == "unary" and node.value == "!"


def _moving_parts(node: Node, name: str) -> list[Node]:
    """Return the parts of an expression that change with a variable, each before the parts inside it."""
    if name not in node.names() or _function_name(node) in _CONSTANTS:
        return []
    inner = [part for child in node.children for part in _moving_parts(child, name)]
    return [node, *inner] if inner or node.kind == "name" else []


def has_steps(node: Node, name: str) -> bool:
    """Tell whether some part of an expression moves in steps as a variable changes."""
    return any(_is_step(part) or "%%" in part.marks for part in _moving_parts(node, name))


def slope_of(node: Node, name: str, columns: Mapping[str, Column], n_rows: int, memory: Memory) -> Column | None:
    """Return the derivative of an expression in the column `name`, or None if it has no slope anywhere."""

    def at(moved: Column) -> Column | None:
        frame = Frame.of_columns({**columns, name: moved}, n_rows)  # type: ignore[dict-item]
        with np.errstate(all="ignore"):
            return _Derivative(Scope(frame, memory), name).of(node)

    x = columns[name]
    has_corners = any(_function_name(part) in _CORNERED for part in _moving_parts(node, name)) or has_steps(node, name)
    if has_corners and isinstance(x, Numeric):
        nudge = np.maximum(_NUDGE * np.abs(x.floats), np.finfo(float).tiny)
        sides = [at(replace(x, values=x.floats + step)) for step in (nudge, -nudge)]
    else:
        sides = [at(x)]
    found = [side for side in sides if side is not None]
    if not found:
        return None
    by_column = zip(*map(_arrays, found), strict=True)
    means = [each[0] if len(each) == 1 else _mean_of_sides(*each) for each in by_column]
    return as_columns(tuple(np.broadcast_to(values, n_rows) for values in means))


def _mean_of_sides(right: Array, left: Array) -> Array:
    """A slope such as that of log(x) is infinite at zero, though just beside zero it is only huge."""
    return np.where(np.maximum(np.abs(right), np.abs(left)) > _HUGE, np.inf, right / 2 + left / 2)


def _arrays(column: Column) -> tuple[Array, ...]:
    return column.columns if isinstance(column, Matrix) else (numbers(column, "A slope"),)


def _chained(outer: Array, inner: Array) -> Array:
    """Multiply two derivatives. Where the inner expression is flat, an infinite outer slope does not count."""
    return np.where(inner == 0, 0.0, outer * inner)


class _Derivative:
    """Derivatives in one column. None stands for zero, and an array of one value for a constant."""

    def __init__(self, scope: Scope, name: str) -> None:
        self.scope = scope
        self.name = name

    def of(self, node: Node) -> Column | None:
        if node.kind == "name":
            return self._of_name(node)
        if _is_step(node) or _function_name(node) in _CONSTANTS or not node.children:
            return None
        if node.kind == "call":
            return self._of_call(node)
        if node.kind == "chain":
            slope = self._of_chain(node)
            return None if slope is None else Numeric(slope)
        inner = self.of(node.children[0])
        if inner is not None and node.value == "-":
            return Numeric(-numbers(inner, node.text))
        return inner

    def _values(self, node: Node) -> Array | None:
        slope = self.of(node)
        return None if slope is None else numbers(slope, node.text)

    def _of_name(self, node: Node) -> Column | None:
        if node.value == self.name:
            return Numeric(_ONE)
        members = self.scope.memory.get(f"matrix {node.text}", {}).values()
        if self.name not in members:
            return None
        return as_columns(tuple(_ONE if member == self.name else _ZERO for member in members))

    def _of_chain(self, node: Node) -> Array | None:
        left = self.scope.value(node.children[0])
        slope = self._values(node.children[0])
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            right = self.scope.value(operand)
            right_slope = self._values(operand)
            result = apply_binary(operator, left, right, node.text)
            if operator not in (*_SMOOTH_OPERATORS, "%%"):
                slope = None
            elif slope is not None or right_slope is not None:
                a, b = numbers(left, node.text), numbers(right, node.text)
                by_left, by_right = _partial_derivatives(operator, a, b, result.floats)
                pairs = [(by_left, slope), (by_right, right_slope)]
                slope = reduce(np.add, [_chained(outer(), inner) for outer, inner in pairs if inner is not None])
            left = result
        return slope

    def _of_call(self, node: Node) -> Column | None:
        function = _function_name(node)
        call = Arguments(node, FUNCTIONS[function].parameters, self.scope.value, self.scope.memory, None)
        if function in _UNCHANGING:
            return self.of(call.nodes["x"])
        if function == "poly":
            return poly_slopes(call, self._values)
        if function == "ifelse":
            slopes = self._each([call.nodes["yes"], call.nodes["no"]])
            return Numeric(np.where(call.numbers("test") != 0, *slopes)) if slopes else None
        if function in ("cbind", "Pair", "pmin", "pmax"):
            slopes = self._each([argument for _, argument in call.dots])
            if not slopes:
                return None
            return _slope_of_extreme(call, self.scope.value(node), slopes) if function[0] == "p" else as_columns(slopes)

        inner = self._values(call.nodes["x"])
        if inner is None:
            return None
        return as_columns(tuple(_chained(outer, inner) for outer in _outer_slopes(function, call)))

    def _each(self, nodes: list[Node]) -> tuple[Array, ...]:
        """Return the derivatives of several expressions, or none if all are zero."""
        slopes = [self._values(node) for node in nodes]
        if all(slope is None for slope in slopes):
            return ()
        return tuple(_ZERO if slope is None else slope for slope in slopes)


def _partial_derivatives(
    operator: str, a: Array, b: Array, result: Array
) -> tuple[Callable[[], Array], Callable[[], Array]]:
    """Return the ways to an arithmetic result's derivatives in its left and its right operand."""
    match operator:
        case "+":
            return lambda: _ONE, lambda: _ONE
        case "-":
            return lambda: _ONE, lambda: -_ONE
        case "*":
            return lambda: b, lambda: a
        case "/":
            return lambda: 1 / b, lambda: -result / b
        case "^":
            return lambda: _chained(a ** (b - 1), b), lambda: _chained(np.log(a), result)
        case _:  # The remainder is a − b ⌊a / b⌋.
            return lambda: _ONE, lambda: -np.floor_divide(a, b)


def _outer_slopes(function: str, call: Arguments) -> list[Array]:
    """Return the derivative of each column of a function of x, in x."""
    if function in ("ns", "bs"):
        return spline_slopes(call, is_natural=function == "ns")
    if function == "scale":
        _, spread = call.remembered
        return [_ONE / spread]
    if function == "log":
        return [1 / (call.numbers() * np.log(call.scalar("base", default=math.e)))]
    return [_SLOPES[function](call.numbers())]


def _slope_of_extreme(call: Arguments, extreme: Column, slopes: tuple[Array, ...]) -> Numeric:
    """Return the slope of whichever argument of pmin or pmax is chosen, or the mean slope of those that tie."""
    chosen = [numbers(column, call.text) == numbers(extreme, call.text) for column in call.dot_vectors()]
    total = reduce(np.add, [np.where(is_chosen, slope, 0) for is_chosen, slope in zip(chosen, slopes, strict=True)])
    return Numeric(total / np.sum(chosen, axis=0))
