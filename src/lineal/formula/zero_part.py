"""This module reads the second formula of a zero-inflated model, which a problem keeps among its options."""

from dataclasses import replace

from lineal.errors import LinealError
from lineal.formula.parse import parse_formula
from lineal.formula.random_terms import is_random
from lineal.formula.syntax import Formula
from lineal.formula.terms import Terms, expand, has_dot, updated

ZERO = "zero"


def _parsed(zero: object) -> Formula:
    if not isinstance(zero, str) or not zero.strip():
        raise LinealError(f"zero={zero!r} must be a formula for the extra zeros, such as '~ 1' or '~ x'.")
    formula = parse_formula(zero if "~" in zero else f"~ {zero}")
    if formula.response is not None:
        raise LinealError(f"zero= has no response of its own. Write '~ {formula.right.text}'.")
    if any(map(is_random, formula.right.walk())):
        raise LinealError("zero= takes no random terms. For rows in groups, use cluster=.")
    return formula


def zero_columns(zero: object) -> list[str]:
    """Return the names in the second formula, if there is one."""
    return [] if zero is None else [name for name in _parsed(zero).names() if name != "."]


def with_zero_part(terms: Terms, zero: object) -> Terms:
    """Join any second formula to a model's terms. Its dot stands for those terms, without their offsets."""
    if zero is None:
        return terms
    formula = _parsed(zero)
    if has_dot(formula):
        plain = replace(terms, formula=Formula(None, terms.formula.right), offsets=(), intercept=True)
        formula = parse_formula(updated(plain, formula.text))
    own = expand(formula)
    if not own.terms and not own.intercept:
        raise LinealError("zero= has nothing to estimate. Use '~ 1' for the same share of extra zeros in every row.")
    response = terms.formula.response
    if response is not None and response in own.variables:
        raise LinealError(f"The response '{response.label}' cannot predict its own zeros. Take it out of zero=.")
    return replace(terms, zero=own, variables=tuple(dict.fromkeys([*terms.variables, *own.variables])))


def updated_zero(old: Terms, change: object) -> str:
    """Return a changed second formula, whose dot stands for the old one."""
    return updated(old, _parsed(change).text)


def zero_option(terms: Terms) -> dict[str, str]:
    """Return the option that gives any second formula again. Its dot is spelt out, so it stays as the first changes."""
    return {} if terms.zero is None else {ZERO: f"~ {terms.zero.formula.right.text}"}
