"""A call's arguments, matched to parameters as R matches them and evaluated when asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.errors import LinealError, listing
from lineal.formula.functions.observed import Observed
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from lineal.formula.evaluate import Scope

State = TypeVar("State")


class Arguments:
    """Keywords match whole or by a unique beginning, then the rest by position. `...` gathers what is left over."""

    def __init__(self, call: Node, parameters: tuple[str, ...], scope: "Scope") -> None:
        self.text, self._scope, self._memory, self._observe = call.text, scope, scope.memory, scope.observe
        self.nodes: dict[str, Node] = {}
        self.rest: list[tuple[str, Node]] = []
        leading = parameters[: parameters.index("...")] if "..." in parameters else parameters
        loose = []
        for keyword, node in zip(call.marks, call.children, strict=True):
            matches = [keyword] if keyword in parameters else [p for p in leading if keyword and p.startswith(keyword)]
            if len(matches) == 1 and matches[0] not in self.nodes:
                self.nodes[matches[0]] = node
            else:
                loose.append((keyword, node))
        free = [parameter for parameter in leading if parameter not in self.nodes]
        for keyword, node in loose:
            if free and not keyword:
                self.nodes[free.pop(0)] = node
            elif "..." in parameters:
                self.rest.append((keyword, node))
            else:
                raise self.error(f"'{keyword or node.text}' is not expected. The arguments are {listing(parameters)}")

    def error(self, problem: str) -> LinealError:
        return LinealError(f"In {self.text}: {problem}.")

    def evaluate(self, node: Node) -> Column:
        return self._scope.operand(node)

    def __contains__(self, parameter: str) -> bool:
        return parameter in self.nodes and self.nodes[parameter].text != "NULL"

    def column(self, parameter: str = "x") -> Column:
        if parameter not in self:
            raise self.error(f"the argument '{parameter}' is missing. Add it")
        return self.evaluate(self.nodes[parameter])

    def single(self, column: Column) -> Numeric | Factor:
        if isinstance(column, Matrix):
            raise self.error("one column is needed where several are given. Apply it to each in turn")
        return column

    def vector(self, parameter: str = "x") -> Numeric | Factor:
        return self.single(self.column(parameter))

    def others(self) -> list[Numeric | Factor]:
        """The values of `...`, of which there must be some."""
        if not self.rest:
            raise self.error("there are no arguments. Add some")
        return [self.single(self.evaluate(node)) for _, node in self.rest]

    def numbers(self, parameter: str = "x") -> Array:
        return numbers(self.column(parameter), self.text)

    def observed(self, values: Array, node: Node | None = None) -> Observed:
        """What there is to learn from of the argument x, or of another, whose values here are given."""
        return (
            self._observe(self.text, node or self.nodes["x"], values) if self._observe else Observed(self.text, values)
        )

    def scalar(self, parameter: str, default: float | None = None) -> float:
        if parameter not in self and default is not None:
            return default
        values = self.numbers(parameter)
        if len(values) != 1 or not np.isfinite(values[0]):
            raise self.error(f"'{parameter}' must be one number")
        return float(values[0])

    def whole(self, parameter: str, low: int, high: int, default: int | None = None) -> int:
        value = self.scalar(parameter, default)
        if value != int(value) or not low <= value <= high:
            raise self.error(f"'{parameter}' must be a whole number from {low} to {high:,}")
        return int(value)

    def flag(self, parameter: str, default: bool = False) -> bool:
        return bool(self.scalar(parameter, default))

    def labels(self, parameter: str) -> list[str]:
        factor = as_factor(self.vector(parameter))
        return [factor.levels[code] for code in factor.codes.tolist() if code >= 0]

    def learnt(self, learn: Callable[[], State]) -> State:
        """What this call learnt from the fitted data, learning it now if this is that data."""
        if self.text not in self._memory:
            self._memory[self.text] = learn()
        state: State = self._memory[self.text]
        return state


@dataclass(frozen=True)
class Function:
    compute: Callable[[Arguments], Column]
    parameters: tuple[str, ...] = ("x",)
