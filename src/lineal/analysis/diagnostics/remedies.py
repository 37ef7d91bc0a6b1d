"""The code that the checks print as remedies, which must run as it stands."""

import json

from lineal.formula.terms import Term, Terms
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals

ROBUST_REGRESSION = "li.rlm(fit.formula, data)"


def string_literal(text: str) -> str:
    """Return a text as Python code, in double quotes."""
    return json.dumps(text, ensure_ascii=False)


def update_call(change: str) -> str:
    """Return the call that makes a change, such as "- x", to the right side of the formula."""
    return f"fit.update({string_literal(f'. ~ . {change}')})"


def term_text(term: Term) -> str:
    """Return a term as a formula must spell it, with brackets around a variable that has an operator of its own."""
    return ":".join(f"({each.text})" if each.kind in ("chain", "unary") else each.text for each in term)


def interactions_call(terms: Terms) -> str:
    """Return the call that adds the interactions of pairs of terms."""
    if not terms.offsets and not terms.random:
        return 'fit.update(". ~ .^2")'
    # A dot would bring the offset or the random terms into the interactions.
    return update_call(f"+ ({' + '.join(map(term_text, terms.terms))})^2")


def suits_box_cox(model: Model, residuals: Residuals) -> bool:
    """Tell whether `box_cox` accepts a fit."""
    if model.capability(LeastSquares) is None or residuals.problem.is_part or residuals.problem.offset is not None:
        return False
    return bool(residuals.response[residuals.counted].min() > 0)
