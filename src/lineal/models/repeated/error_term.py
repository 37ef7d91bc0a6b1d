"""R's Error(id/time), which names the subjects and the factors that vary within them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from lineal.errors import LinealError
from lineal.formula import syntax
from lineal.formula.groupings import interaction_of
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import Term, expand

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
    strata = expand(Formula(None, calls[0].children[0])).terms
    if not strata:
        raise LinealError(f"Error() names no subjects. {_USAGE}")
    ids = strata[0]
    subject = ids[0] if len(ids) == 1 else interaction_of(ids)
    within = [node for node in dict.fromkeys(itertools.chain(*strata)) if node not in ids]

    signed.remove(("+", calls[0]))
    mentioned = {name for _, node in signed for name in node.names()}
    unmentioned = [node for node in within if not mentioned.issuperset(node.names())]
    _refuse_nested_ids(calls[0], strata, within, unmentioned)
    signed += [("+", node) for node in unmentioned]
    if not signed or signed[0][0] == "-":
        signed.insert(0, ("+", syntax.number("1")))
    signs, operands = zip(*signed, strict=True)
    rest = syntax.chain(operands, signs[1:]) if len(operands) > 1 else operands[0]
    return Formula(formula.response, rest), ErrorTerm(subject, tuple(within))


def _refuse_nested_ids(call: Node, strata: Sequence[Term], within: list[Node], unmentioned: list[Node]) -> None:
    """Refuse y ~ time + Error(site/id/time), in which id could be a factor within sites or the subjects themselves."""
    for outer, inner in itertools.product(unmentioned, within):
        if inner not in unmentioned and all(outer in term for term in strata if inner in term):
            ids = ":".join(node.text for node in (*strata[0], outer))
            raise LinealError(
                f"In {call.text}, '{outer.label}' could name subjects or be a factor within them. If it names them, "
                f"write Error({ids}/...). If it is a factor, add it to the rest of the formula."
            )
