"""This module computes the parameters that a model defines with `:=`, and the two sides of its constraints."""

import numpy as np

from lineal.data.columns import Numeric
from lineal.data.frame import Frame
from lineal.errors import LinealError, suggestion
from lineal.formula import operators
from lineal.formula.evaluate import Scope
from lineal.formula.syntax import Node
from lineal.models.sem.syntax import Statement, Syntax
from lineal.numerics.arrays import Array


def with_definitions(values: Array, rows: list[Statement], syntax: Syntax) -> Array:
    """Append a column for each defined parameter to `values`, which has a column for each of the table's rows."""
    known = _by_label(values, rows, syntax)
    return np.column_stack([values, *(known[name].values for name in syntax.definitions)])


def constraint_values(values: Array, rows: list[Statement], syntax: Syntax) -> Array:
    """Return a column for each constraint, with its left side less its right."""
    known = _by_label(values, rows, syntax)
    differences = []
    for constraint in syntax.constraints:
        left, right = (
            _evaluated(node, constraint.line, known, len(values)) for node in (constraint.left, constraint.right)
        )
        differences.append(left - right)
    return np.column_stack(differences)


def _by_label(values: Array, rows: list[Statement], syntax: Syntax) -> dict[str, Numeric]:
    """Return the labelled and the defined parameters."""
    known: dict[str, Numeric] = {}
    for j, row in enumerate(rows):
        if row.label and row.label not in known:  # Rows that share a label differ once they are standardised.
            known[row.label] = Numeric(values[:, j])
    for name, (line, node) in syntax.definitions.items():
        result = _evaluated(node, line, known, len(values))
        if name in known:
            raise LinealError(f"Line {line}: '{name}' is already a label. Define it under another name.")
        known[name] = Numeric(result)
    return known


def _evaluated(node: Node, line: int, known: dict[str, Numeric], n_points: int) -> Array:
    for label in node.names():
        if label not in known and label != "pi":
            raise LinealError(f"Line {line}: no parameter has the label '{label}'. {suggestion(label, known)}")
    scope = Scope(Frame.of_columns(known, n_points))
    with np.errstate(all="ignore"):
        result = operators.numbers(scope.value(node), node.text)
    if len(result) not in (1, n_points):
        raise LinealError(f"Line {line}: {node.text} is not one number. Use arithmetic on labels.")
    return np.broadcast_to(result, n_points)
