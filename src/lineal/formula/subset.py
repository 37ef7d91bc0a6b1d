"""The option subset=, which chooses the rows of a model."""

from lineal.data.columns import Column, Numeric
from lineal.errors import LinealError
from lineal.formula.labels import Labels, named_expression
from lineal.numerics.arrays import Array
from lineal.prose import say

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
        return [say("Only the rows where {} are used.", named_expression(condition, labels))]
    return ["Only a subset of the rows is used."]
