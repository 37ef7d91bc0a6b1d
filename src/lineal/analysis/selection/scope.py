"""The scope of a stepwise search: the terms that must stay, and those that may be added."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from lineal.errors import LinealError, listing, require_choice, warn
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import Terms, expand, has_dot, updated
from lineal.models.core.fit import FormulaFit
from lineal.models.core.problem import Problem

Direction = Literal["both", "forward", "backward"]
Side = Literal["lower", "upper"]
Limit: TypeAlias = str | FormulaFit
Scope: TypeAlias = Limit | Mapping[Side, Limit | None] | None

# A term is the same whatever the order of its variables.
TermKey: TypeAlias = frozenset[Node]


@dataclass(frozen=True)
class Limits:
    """A scope that has been checked against the starting model.

    Attributes:
        lower: The terms that are never dropped.
        upper: The terms that may be added, or None if the search keeps to those of the starting model.
        notes: Doubts about how the scope was read.
    """

    lower: set[TermKey]
    upper: Terms | None
    notes: list[str]


def term_keys(terms: Terms) -> list[TermKey]:
    """Return the terms in a form that can be compared between formulas."""
    return [frozenset(term) for term in terms.terms]


def read_scope(scope: Scope, start: Problem, direction: Direction) -> Limits:
    """Return the limits of a search, or refuse a scope that it could not honour."""
    formulas = _formulas(scope)
    limits = {side: _expanded(side, formula, start) for side, formula in formulas.items()}
    lower = limits.get("lower")
    upper = limits.get("upper")
    own = set(term_keys(start.terms))

    if lower is not None and (absent := _labels_outside(lower, own)):
        raise LinealError(f"The lower scope has {listing(absent)}, which the starting model lacks. Add it there.")

    candidates = [] if upper is None else _labels_outside(upper, own)
    if candidates and direction == "backward":
        raise LinealError(
            f"A backward search adds no term, so it would never try {listing(candidates)} of the upper scope. Start"
            " from the largest model, or use direction='both'."
        )
    if not candidates:
        # Naming both ends of a search that starts from the upper one is usual, and leaves no doubt of what is meant.
        starts_at_upper = lower is not None and upper is not None and bool(own) and set(term_keys(upper)) == own
        if direction == "forward" or (upper is not None and not starts_at_upper):
            raise _nothing_to_add(start, direction)
        upper = None

    notes = []
    if not own and any(_dot_is_the_fit(formula) for formula in formulas.values()):
        note = f"The scope's dot stands for the fit's terms, and it has none. {_all_columns_hint(start)}"
        warn(note)
        notes.append(note)
    kept = set() if lower is None else set(term_keys(lower))
    return Limits(kept, upper, notes)


def _formulas(scope: Scope) -> dict[Side, Formula]:
    """Return the formula of each limit that is given. A single limit is the upper one."""
    limits: Mapping[Side, Limit | None] = scope if isinstance(scope, Mapping) else {"upper": scope}
    for side in limits:
        require_choice("scope", side, get_args(Side))
    return {side: _formula(limit) for side, limit in limits.items() if limit is not None}


def _formula(limit: object) -> Formula:
    if isinstance(limit, FormulaFit):
        # The fit's terms are spelt out, as a dot in its formula stood for the columns of its own data.
        return parse_formula(limit.problem.terms.written())
    if not isinstance(limit, str):
        raise LinealError(
            f"scope= cannot use a {type(limit).__name__}. Give a formula, a fit, or {{'lower': ..., 'upper': ...}}."
        )
    return parse_formula(limit if "~" in limit else f"~ {limit}")


def _names_response(formula: Formula) -> bool:
    return formula.response is not None and formula.response.text != "."


def _dot_is_the_fit(formula: Formula) -> bool:
    return has_dot(formula) and not _names_response(formula)


def _expanded(side: Side, formula: Formula, start: Problem) -> Terms:
    """Return a limit's terms. A dot is the data's other columns if the response is written, or else the fit's terms."""
    own = start.terms
    if not _names_response(formula):
        terms = expand(parse_formula(updated(own, f". ~ {formula.right.text}")))
    elif formula.response == own.formula.response:
        terms = expand(formula, start.column_names)
    else:
        raise LinealError(
            f"The {side} scope is not for the fit's response, {_response_text(start)}. Write that before the ~."
        )

    new_offsets = [offset.text for offset in terms.offsets if offset not in own.offsets]
    if new_offsets:
        raise LinealError(
            f"The {side} scope has {listing(new_offsets)}, but a search adds no offset. Put it in the starting model."
        )
    return terms


def _labels_outside(terms: Terms, others: set[TermKey]) -> list[str]:
    return [label for label, key in zip(terms.labels, term_keys(terms), strict=True) if key not in others]


def _nothing_to_add(start: Problem, direction: Direction) -> LinealError:
    if direction == "backward":
        return LinealError(
            "An upper scope would change nothing, as a backward search adds no term. Leave it out, or name the terms"
            " to keep in scope={'lower': ...}."
        )
    return LinealError(
        "There is nothing to add, as the scope has no term that the fit lacks. Give scope= a formula of the"
        f" candidates, such as '~ x + z'. {_all_columns_hint(start)}"
    )


def _all_columns_hint(start: Problem) -> str:
    return f"For all the data's other columns, write '{_response_text(start)} ~ .'."


def _response_text(start: Problem) -> str:
    response = start.terms.formula.response
    assert response is not None
    return response.text
