"""This module reads an option that names groups of rows, in which arithmetic on their codes would merge groups."""

from collections.abc import Container, Sequence

from lineal.errors import LinealError
from lineal.formula import syntax
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node

_CROSSINGS = {"/", ":", "*"}
_SUMS = {"+", "-"}


def interaction_of(parts: Sequence[Node]) -> Node:
    """Return the expression whose values are the combinations of some variables' values."""
    return syntax.call("interaction", parts, [""] * len(parts))


def cells_of(node: Node) -> Node:
    """Read site/id, site:id and site*id as the combinations of their parts."""
    while node.kind == "group":
        node = node.children[0]
    if node.kind != "chain":
        return node
    if _SUMS.intersection(node.marks):
        raise LinealError(
            f"'{node.text}' cannot name groups. Give one column, or a:b for the combinations of two. Put any "
            "arithmetic in I()."
        )
    if not _CROSSINGS.issuperset(node.marks):
        return node
    return interaction_of([cells_of(child) for child in node.children])


def grouping_text(text: str, columns: Container[str]) -> str:
    """Return the expression for the groups that some text names. The name of one of the `columns` stays as it is."""
    if text in columns:
        return text
    try:
        node = parse_expression(text)
    except LinealError:
        return text  # It may be the name of a column of a file that is not yet read.
    cells = cells_of(node)
    return text if cells is node else cells.text
