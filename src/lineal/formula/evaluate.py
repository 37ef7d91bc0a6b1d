"""This module evaluates expressions on a frame, and remembers what they learn from it for use on new data."""

import math
from functools import partial

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric
from lineal.data.frame import Frame
from lineal.errors import LinealError, suggestion
from lineal.formula.functions import FUNCTIONS
from lineal.formula.functions.arguments import Arguments
from lineal.formula.functions.arguments import Memory as Memory
from lineal.formula.functions.observed import ObservedCopies, Observer
from lineal.formula.new_data import conform
from lineal.formula.operators import apply_binary, apply_unary, numbers
from lineal.formula.syntax import Node

_TRUE = Numeric(np.ones(1), "logical")
_FALSE = Numeric(np.zeros(1), "logical")
_BUILT_IN = {
    "TRUE": _TRUE,
    "T": _TRUE,
    "FALSE": _FALSE,
    "F": _FALSE,
    "NA": Numeric(np.full(1, np.nan), "logical"),
    "NULL": Numeric(np.zeros(0)),
    "Inf": Numeric(np.full(1, np.inf)),
    "NaN": Numeric(np.full(1, np.nan)),
    "pi": Numeric(np.full(1, math.pi)),
}
_NO_ROWS = np.arange(0)
_MOST_SPARE_VALUES = 100_000  # An operand may have this many values, and ten more for each row of the data.


class Scope:
    """A scope evaluates expressions among the columns of a frame.

    Args:
        frame: The data.
        memory: What was learnt from the fitted data, if the frame is new data. Without it, the scope learns.
        known: What a learning scope knows already, and so does not learn again.
        observe: A way to learn from more rows than the frame has, when the frame is one part of streamed data.
    """

    def __init__(
        self,
        frame: Frame,
        memory: Memory | None = None,
        *,
        known: Memory | None = None,
        observe: Observer | None = None,
    ) -> None:
        self.frame = frame
        self.observe = partial(ObservedCopies, frame.n_copies) if frame.n_copies > 1 else observe
        self.learning = memory is None
        self.memory: Memory = dict(memory or known or {})

    def variable(self, node: Node) -> Column:
        """Evaluate an expression that must have a value for each row."""
        if node.kind == "name":
            return self._matrix(node) or self._column(node)
        with np.errstate(all="ignore"):
            value = self.value(node)
        if len(value) != self.frame.n_rows:
            raise LinealError(
                f"{node.text} does not give one value for each row. Use it inside an expression of columns."
            )
        return value

    def value(self, node: Node) -> Column:
        """Evaluate an expression, which may have any number of values."""
        match node.kind:
            case "name":
                return self._matrix(node) or self._name(node)
            case "constant":
                return _BUILT_IN[node.value]
            case "number":
                return Numeric(np.array([float(node.value)]))
            case "string":
                return Factor(np.zeros(1, np.intp), (node.value,), is_text=True)
            case "group":
                return self.value(node.children[0])
            case "unary":
                return apply_unary(node.value, self.value(node.children[0]), node.text)
            case "chain":
                result = self._operand(node.children[0])
                for operator, operand in zip(node.marks, node.children[1:], strict=True):
                    operator = "|" if operator == "||" else operator  # The two differ only in a random term.
                    result = apply_binary(operator, result, self._operand(operand), node.text)
                return result
            case "call":
                return self._call(node)

    def _name(self, node: Node) -> Numeric | Factor:
        """Look up a name. T, F and pi are R's constants unless the fitted data has a column of that name."""
        if node.value not in _BUILT_IN:
            return self._column(node)
        is_column = node.value in self.frame if self.learning else node.text in self.memory
        return self._column(node) if is_column else _BUILT_IN[node.value]

    def _matrix(self, node: Node) -> Matrix | None:
        """Return the matrix that a name stands for, if any. New data needs only the columns that it is spread over."""
        if node.value in self.frame:
            return None
        key = f"matrix {node.text}"
        members = self.memory.get(key) or self.frame.matrix_columns(node.value)
        if not members:
            return None
        self.memory[key] = members
        columns = tuple(numbers(self.frame.column(member), f"'{member}'") for member in members.values())
        return Matrix(columns, tuple(members))

    def _column(self, node: Node) -> Numeric | Factor:
        """Return a column. Its type is remembered in fitting, and is imposed on new data."""
        column = self.frame.column(node.value)
        if self.learning:
            self.memory[node.text] = column.take(_NO_ROWS)
        elif node.text in self.memory:
            return conform(column, self.memory[node.text], node.value)
        return column

    def _operand(self, node: Node) -> Column:
        """Evaluate an operand or an argument, and refuse one that is unreasonably long."""
        value = self.value(node)
        if len(value) > _MOST_SPARE_VALUES + 10 * self.frame.n_rows:
            raise LinealError(f"{node.text} has {len(value):,} values, far more than the data has rows. Use fewer.")
        return value

    def _call(self, node: Node) -> Column:
        name = node.value.rpartition("::")[2]  # splines::ns is ns.
        if name not in FUNCTIONS:
            raise LinealError(
                f"'{name}' is not a function that formulas know. Compute that column first, or use another. "
                + suggestion(name.removeprefix("np."), FUNCTIONS)
            )
        function = FUNCTIONS[name]
        return function.compute(Arguments(node, function.parameters, self._operand, self.memory, self.observe))
