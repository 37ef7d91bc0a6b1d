"""The option subset=, which chooses the rows of a model."""

from contextlib import suppress

from lineal.data.columns import Column, Numeric
from lineal.errors import LinealError
from lineal.formula.labels import Labels, variable_label
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array
from lineal.prose import either, say

SUBSET = "subset"
EMPTY_SUBSET = "subset= chooses no row. Check its condition against the data."


def in_subset(condition: Column) -> Array:
    """Return whether each row is chosen. As in R, a row is not if the condition is missing there."""
    if not isinstance(condition, Numeric) or condition.kind != "logical":
        raise LinealError('subset= must be true or false in each row. Give a condition, such as "age > 30".')
    chosen: Array = condition.values == 1
    return chosen


def subset_note(condition: object, labels: Labels) -> list[str]:
    """Return a sentence on the option, if it was given."""
    if condition is None:
        return []
    if isinstance(condition, str):
        words = condition
        with suppress(LinealError):  # A column's own name need not parse.
            words = _in_words(parse_expression(condition), labels)
        return [say("Only the rows where {} are used.", either(condition, words))]
    return ["Only a subset of the rows is used."]


def _in_words(condition: Node, labels: Labels) -> str:
    """Word a condition for a reader who does not know R's operators."""
    parts = condition.children
    if condition.kind == "name":
        return f"{variable_label(condition, labels)} is true"
    if condition.kind == "group":
        return f"({_in_words(parts[0], labels)})"
    if condition.calls("is.na") and parts:
        return f"{variable_label(parts[0], labels)} is missing"
    if condition.kind == "unary" and condition.value == "!":
        if parts[0].calls("is.na") and parts[0].children:
            return f"{variable_label(parts[0].children[0], labels)} is not missing"
        return f"{variable_label(parts[0], labels)} is false"
    if condition.kind != "chain":
        return variable_label(condition, labels)
    if set(condition.marks) in ({"&"}, {"|"}):
        return (" and " if "&" in condition.marks else " or ").join(_in_words(part, labels) for part in parts)
    if condition.marks in (("==",), ("!=",)):
        verb = " is " if condition.marks == ("==",) else " is not "
        return verb.join(_value_words(part, labels) for part in parts)
    if condition.marks == ("%in%",) and parts[1].calls("c") and parts[1].children:
        choices = [_value_words(part, labels) for part in parts[1].children]
        return f"{variable_label(parts[0], labels)} is one of {', '.join(choices)}"
    return variable_label(condition, labels)


def _value_words(node: Node, labels: Labels) -> str:
    return f"“{node.value}”" if node.kind == "string" else variable_label(node, labels)
