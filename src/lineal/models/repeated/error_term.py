"""R's Error(id/time), which names the subjects and the factors that vary within them."""

from typing import NamedTuple

from lineal.errors import LinealError
from lineal.formula import syntax
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import expand

_USAGE = "Add it once, as in 'y ~ group * time + Error(id/time)'."


class ErrorTerm(NamedTuple):
    """The expression that tells the subjects apart, and the variables that are declared to vary within them."""

    subject: Node
    within: tuple[Node, ...]


def split_error_term(formula: Formula) -> tuple[Formula, ErrorTerm | None]:
    """Return a formula without its Error(), and what that says. Variables that only Error() has become terms."""
    calls = [node for node in formula.right.walk() if node.calls("Error")]
    if not calls:
        return formula, None
    right = formula.right
    is_sum = right.kind == "chain" and right.marks[0] in ("+", "-")
    signed = list(zip(("+", *right.marks), right.children, strict=True)) if is_sum else [("+", right)]
    if len(calls) > 1 or ("+", calls[0]) not in signed or len(calls[0].children) != 1:
        raise LinealError(f"Error() must be a term of its own, with one argument. {_USAGE}")
    variables = expand(Formula(None, calls[0].children[0])).variables
    if not variables:
        raise LinealError(f"Error() names no subjects. {_USAGE}")
    subject, *within = variables

    signed.remove(("+", calls[0]))
    mentioned = {name for _, node in signed for name in node.names()}
    signed += [("+", node) for node in within if not mentioned.issuperset(node.names())]
    if not signed or signed[0][0] == "-":
        signed.insert(0, ("+", syntax.number("1")))
    signs, operands = zip(*signed, strict=True)
    rest = syntax.chain(operands, signs[1:]) if len(operands) > 1 else operands[0]
    return Formula(formula.response, rest), ErrorTerm(subject, tuple(within))
