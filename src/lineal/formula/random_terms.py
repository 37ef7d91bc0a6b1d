"""This module reads the random terms of a formula, such as (x | g), (x || g) and (1 | a/b)."""

from lineal.errors import LinealError
from lineal.formula.syntax import Node

BARS = ("|", "||")
_MOST_GROUPINGS = 20


def has_bar(node: Node) -> bool:
    """Tell whether a node is two expressions with a bar between them."""
    return node.kind == "chain" and node.marks[0] in BARS


def is_random(node: Node) -> bool:
    """Tell whether a node is a random term, which is a bar in brackets."""
    return node.kind == "group" and has_bar(node.children[0])


def sides(node: Node) -> tuple[Node, Node, bool]:
    """Return a random term's effects, its groups, and whether the effects may be correlated."""
    bar = node.children[0]
    if len(bar.children) > 2:
        raise LinealError(f"{node.text} has more than one bar. Write (effects | groups), with a/b for nested groups.")
    effects, groups = bar.children
    return effects, groups, bar.marks[0] == "|"


def grouping_factors(node: Node) -> list[tuple[Node, ...]]:
    """Return the variables of each grouping that the right of a bar stands for. a/b gives b:a and a, as in lme4."""
    if node.kind == "group":
        return grouping_factors(node.children[0])
    if node.kind == "call" or (node.kind == "name" and node.value != "."):
        return [(node,)]
    if node.kind != "chain" or not set(node.marks) <= {":", "/"}:
        raise LinealError(
            f"'{node.text}' cannot name groups. After the bar put a column, a:b for combinations or a/b for b within "
            "a, and give crossed groups a term each: (1 | a) + (1 | b)."
        )
    found = grouping_factors(node.children[0])
    for operator, operand in zip(node.marks, node.children[1:], strict=True):
        others = grouping_factors(operand)
        if operator == "/":
            found = [other + found[0] for other in others] + found
        else:
            found = [one + other for one in found for other in others]
        if len(found) > _MOST_GROUPINGS or len(found[0]) > _MOST_GROUPINGS:
            raise LinealError(f"A random term may nest or combine up to {_MOST_GROUPINGS} variables. Use fewer.")
    return [tuple(dict.fromkeys(variables)) for variables in found]


def grouping_columns(node: Node) -> list[str]:
    """Return the columns that name groups on the right of a formula. A bar inside a call is a logical or."""
    if is_random(node):
        return node.children[0].children[-1].names()
    if node.kind == "call":
        return []
    return [name for child in node.children for name in grouping_columns(child)]


def refusal(term: str) -> LinealError:
    """Return the error for a random term in the formula of a model that has none."""
    return LinealError(
        f"{term} is a random effect, which only mixed models have. Use li.lmer, or li.glmer for a binary or "
        "counted response. For a logical or, write I(a | b)."
    )
