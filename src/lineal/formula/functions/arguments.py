"""This module matches a call's arguments to parameters as R does, and evaluates each when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.errors import LinealError, listing
from lineal.formula.functions.observed import Observed, Observer
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array

# This maps an expression's text to what it learnt from the fitted data: a column's type, a mean, a set of knots.
Memory: TypeAlias = dict[str, Any]
State = TypeVar("State")


class Arguments:
    """This gives a formula function the arguments of one call.

    Attributes:
        text: The text of the call.
        nodes: The expression that was given for each parameter.
        dots: The keyword ("" if there is none) and the expression of each argument that `...` gathered.
    """

    def __init__(
        self,
        call: Node,
        parameters: tuple[str, ...],
        evaluate: Callable[[Node], Column],
        memory: Memory,
        observe: Observer | None,
    ) -> None:
        self.text = call.text
        self.nodes: dict[str, Node] = {}
        self.dots: list[tuple[str, Node]] = []
        self._evaluate = evaluate
        self._memory = memory
        self._observe = observe
        self._match(call, parameters)

    def _match(self, call: Node, parameters: tuple[str, ...]) -> None:
        """Match arguments by keyword and then by position, and gather the rest in `...`.

        A parameter before `...` also answers to a unique beginning of its name. One after it needs its whole name.
        """
        has_dots = "..." in parameters
        leading = parameters[: parameters.index("...")] if has_dots else parameters
        unmatched = []
        for keyword, node in zip(call.marks, call.children, strict=True):
            parameter = _parameter_named(keyword, parameters, leading)
            if parameter is None or parameter in self.nodes:
                unmatched.append((keyword, node))
            else:
                self.nodes[parameter] = node
        unfilled = [parameter for parameter in leading if parameter not in self.nodes]
        for keyword, node in unmatched:
            if unfilled and not keyword:
                self.nodes[unfilled.pop(0)] = node
            elif has_dots:
                self.dots.append((keyword, node))
            else:
                raise self.error(f"'{keyword or node.text}' is not expected. The arguments are {listing(parameters)}")

    def error(self, problem: str) -> LinealError:
        """Return an error that names this call."""
        return LinealError(f"In {self.text}: {problem}.")

    def __contains__(self, parameter: str) -> bool:
        """Tell whether an argument was given. NULL counts as none."""
        return parameter in self.nodes and self.nodes[parameter].text != "NULL"

    def column(self, parameter: str = "x") -> Column:
        """Evaluate a required argument of any type."""
        if parameter not in self:
            raise self.error(f"the argument '{parameter}' is missing. Add it")
        return self._evaluate(self.nodes[parameter])

    def vector(self, parameter: str = "x") -> Numeric | Factor:
        """Evaluate a required argument that must not be a matrix."""
        return self._require_vector(self.column(parameter))

    def dot_vectors(self) -> list[Numeric | Factor]:
        """Evaluate the arguments in `...`, of which there must be at least one."""
        if not self.dots:
            raise self.error("there are no arguments. Add some")
        return [self._require_vector(self._evaluate(node)) for _, node in self.dots]

    def refuse_keywords_in_dots(self, hint: str) -> None:
        """Refuse a keyword that `...` gathered, in a function that has no use for its arguments' names."""
        for keyword, _ in self.dots:
            if keyword:
                raise self.error(f"'{keyword}' is not expected. {hint}")

    def _require_vector(self, column: Column) -> Numeric | Factor:
        if isinstance(column, Matrix):
            raise self.error("one column is needed where several are given. Apply it to each in turn")
        return column

    def numbers(self, parameter: str = "x") -> Array:
        """Evaluate a required argument that must be numeric."""
        return numbers(self.column(parameter), self.text)

    def scalar(self, parameter: str, default: float | None = None) -> float:
        """Evaluate an argument that must be one finite number. It is required unless it has a default."""
        if parameter not in self and default is not None:
            return default
        values = self.numbers(parameter)
        if len(values) != 1 or not np.isfinite(values[0]):
            raise self.error(f"'{parameter}' must be one number")
        return float(values[0])

    def integer(self, parameter: str, low: int, high: int, default: int | None = None) -> int:
        """Evaluate an argument that must be a whole number from `low` to `high`."""
        value = self.scalar(parameter, default)
        if value != int(value) or not low <= value <= high:
            raise self.error(f"'{parameter}' must be a whole number from {low} to {high:,}")
        return int(value)

    def flag(self, parameter: str, default: bool = False) -> bool:
        """Evaluate an argument that is TRUE or FALSE."""
        return bool(self.scalar(parameter, default))

    def strings(self, parameter: str) -> list[str]:
        """Evaluate a required argument as text, leaving out its missing values."""
        factor = as_factor(self.vector(parameter))
        return [factor.levels[code] for code in factor.codes.tolist() if code >= 0]

    def observed(self, values: Array, node: Node | None = None) -> Observed:
        """Return all the data to learn from for an argument (x by default) that has these values in this frame."""
        if self._observe is None:
            return Observed(self.text, values)
        return self._observe(self.text, node or self.nodes["x"], values)

    def learnt(self, learn: Callable[[], State]) -> State:
        """Return what this call learnt from the fitted data. If it has learnt nothing yet, call `learn` now."""
        if self.text not in self._memory:
            self._memory[self.text] = learn()
        state: State = self._memory[self.text]
        return state

    @property
    def remembered(self) -> Any:
        """Return what this call has already learnt from the fitted data."""
        return self._memory[self.text]


def _parameter_named(keyword: str, parameters: tuple[str, ...], abbreviable: tuple[str, ...]) -> str | None:
    """Return the parameter that a keyword names in full or abbreviates, or None if there is not exactly one."""
    if keyword in ("", "..."):
        return None
    if keyword in parameters:
        return keyword
    matches = [parameter for parameter in abbreviable if parameter.startswith(keyword)]
    return matches[0] if len(matches) == 1 else None


@dataclass(frozen=True)
class Function:
    """This is a function that formulas may call. Its `parameters` have R's names and order."""

    compute: Callable[[Arguments], Column]
    parameters: tuple[str, ...] = ("x",)
