"""The rows of a table of coefficients, as a paper names them."""

import itertools
from collections.abc import Sequence

from lineal.display import apa
from lineal.display.columns import Stub
from lineal.formula.design import INTERCEPT, Design
from lineal.formula.labels import Labels, variable_label
from lineal.formula.syntax import Node
from lineal.formula.terms import Term
from lineal.models.core.problem import Problem
from lineal.prose import join

_TRENDS = ("linear", "quadratic", "cubic", "quartic")


def design_stubs(problem: Problem, design: Design, labels: Labels | None = None) -> list[Stub]:
    """Name each of a design's coefficients. The user's `labels`, of variables or coefficients, add to the file's."""
    given = labels or {}
    labels = {**problem.frame.labels, **given}
    stubs = [Stub(INTERCEPT, "Intercept")] if design.terms.intercept else []
    for term, suffixes, columns in zip(design.terms.terms, design.suffixes, design.term_columns, strict=True):
        stubs += _term_stubs(design, term, suffixes, [design.names[j] for j in columns], labels)
    for position, stub in enumerate(stubs):
        if stub.name in given and stub.name not in problem.frame:  # The user has labelled this one coefficient.
            stubs[position] = Stub(stub.name, given[stub.name])
    return stubs


def _term_stubs(
    design: Design, term: Term, suffixes: Sequence[Sequence[str]], names: list[str], labels: Labels
) -> list[Stub]:
    """A factor's levels stand under its label. Any other column has its variable's label and a word in brackets."""
    variables = [variable_label(node, labels) for node in term]
    parts = [_column_words(design, node, ends) for node, ends in zip(term, suffixes, strict=True)]
    combinations = [each[::-1] for each in itertools.product(*reversed(parts))]  # The first variable varies fastest.
    has_levels = any(node in design.codings and design.codings[node].scheme != "poly" for node in term)

    if has_levels and (len(term) == 1 or len(names) > 1):
        reference = _reference_level(design, term[0], suffixes[0]) if len(term) == 1 else ""
        rows = [join(" × ", combination) for combination in combinations]
        return [Stub(name, row, " × ".join(variables), reference) for name, row in zip(names, rows, strict=True)]
    stubs = []
    for name, combination in zip(names, combinations, strict=True):
        pieces = [
            label + " (" + word + ")" if word else label for label, word in zip(variables, combination, strict=True)
        ]
        stubs.append(Stub(name, join(" × ", pieces)))
    return stubs


def _column_words(design: Design, node: Node, suffixes: Sequence[str]) -> list[str]:
    """Say what each of one variable's columns stands for. A lone numeric column needs no word."""
    coding = design.codings.get(node)
    has_contrasts = coding is not None and len(suffixes) < len(coding.levels)
    is_polynomial = coding.scheme == "poly" and has_contrasts if coding else node.calls("poly")
    if is_polynomial and not any("." in suffix[1:] for suffix in suffixes):
        return [_TRENDS[k] if k < len(_TRENDS) else f"degree {k + 1}" for k in range(len(suffixes))]
    if node.calls("ns") or node.calls("bs"):
        return [f"spline {suffix}".strip() for suffix in suffixes]
    if coding is not None and has_contrasts and coding.scheme == "sum":
        return [apa.level_name(level) + " vs. the mean" for level in coding.levels[:-1]]
    if coding is not None and has_contrasts and coding.scheme == "helmert":
        return [apa.level_name(level) + " vs. those before" for level in coding.levels[1:]]
    return [apa.level_name(suffix) for suffix in suffixes]


def _reference_level(design: Design, node: Node, suffixes: Sequence[str]) -> str:
    coding = design.codings[node]
    left_out = [level for level in coding.levels if level not in suffixes]
    return apa.level_name(left_out[0]) if left_out and coding.scheme in ("treatment", "SAS") else ""
