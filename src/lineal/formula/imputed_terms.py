"""This module finds the parts of a formula that an imputation did not know of, and so has flattened."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from lineal.data.imputed import Respected
from lineal.errors import listing
from lineal.formula.syntax import Node
from lineal.formula.terms import Term, Terms
from lineal.numerics.arrays import Array

Filled = Callable[[str], Array | None]  # This tells which of a column's rows were imputed.

_CURVES = ("poly", "ns", "bs")
_UNORDERED = ("factor", "as.factor")
_ORDERED = ("ordered", "as.ordered")
_HARMLESS_SHARE = 0.02  # The bias is about the share of the rows that have an imputed value.


def respected_by(
    terms: Terms | None, mediators: Iterable[str], cluster: str | None, ratings: Iterable[str], numbers: Iterable[str]
) -> Respected:
    """Return what an imputation keeps, if it is given this formula and cluster, and takes `ratings` as numbers."""
    curved = [] if terms is None else [frozenset(_names(term)) for term in terms.terms if _is_curved(term)]
    as_categories = [] if terms is None else [node.value for node in terms.predictors if node.kind == "name"]
    predictors = frozenset() if terms is None else frozenset(_names(terms.predictors)).difference(mediators)
    quantities = frozenset(numbers).difference(made_categories([] if terms is None else terms.predictors))
    return Respected(tuple(curved), cluster, frozenset(ratings).difference(as_categories), predictors, quantities)


def made_categories(nodes: Iterable[Node]) -> dict[str, bool]:
    """Return the columns that some variables turn into categories, as factor(region) does, and if those are ordered."""
    found = {}
    for call in (each for node in nodes for each in node.walk()):
        if any(map(call.calls, (*_UNORDERED, *_ORDERED))) and call.children and call.children[0].kind == "name":
            found[call.children[0].value] = call.value in _ORDERED
    return found


def miscoding_doubts(terms: Terms, names: Iterable[str], respected: Respected, filled: Filled) -> list[str]:
    """Warn of those among some columns of unordered categories whose codes were imputed as quantities."""
    miscoded = [name for name in names if name in respected.numbers]
    related = [node for node in terms.predictors if not set(node.names()).isdisjoint(miscoded)]
    if not miscoded or not _is_affected(terms, filled, related or terms.predictors):
        return []
    methods = dict.fromkeys(miscoded, "multinomial")
    return [
        f"The imputation took the codes of {listing(miscoded)} as quantities, which pulls the categories' effects "
        f"towards a straight line. Impute again, with methods={methods!r}."
    ]


def _names(nodes: Iterable[Node]) -> list[str]:
    return [name for node in nodes for name in node.names()]


def _is_curved(term: Term) -> bool:
    """Tell whether a term is an interaction, a power, a product or a spline."""
    return len(term) > 1 or any(map(_curves, term[0].walk()))


def _curves(node: Node) -> bool:
    if node.kind == "call":
        return node.value in _CURVES
    n_variables = sum(bool(child.names()) for child in node.children)
    return node.kind == "chain" and ("^" in node.marks or ("*" in node.marks and n_variables > 1))


def _is_affected(terms: Terms, filled: Filled, nodes: Iterable[Node]) -> bool:
    """Tell whether enough rows have an imputed value, in the response or in some variables, to bias their relation."""
    response = [terms.formula.response] if terms.formula.response else []
    masks = [mask for mask in map(filled, _names([*response, *nodes])) if mask is not None]
    return bool(masks) and bool(np.any(masks, axis=0).mean() > _HARMLESS_SHARE)


def flattened_terms(terms: Terms, respected: Respected, filled: Filled) -> list[str]:
    """Return the labels of the interactions and curves that the imputation did not keep for this response."""
    response = set(terms.formula.response.names()) if terms.formula.response else set()
    curves = () if response and response <= respected.predictors else respected.curves
    return [
        label
        for term, label in zip(terms.terms, terms.labels, strict=True)
        if _is_curved(term)
        and not any(names >= set(_names(term)) for names in curves)
        and _is_affected(terms, filled, term)
    ]


def flattening_doubts(terms: Terms, respected: Respected, filled: Filled) -> list[str]:
    """Return a warning for each thing that was not respected."""
    is_affected = partial(_is_affected, terms, filled)
    doubts = []
    if flattened := flattened_terms(terms, respected, filled):
        doubts.append(
            f"The values were imputed without {listing(flattened)}, which pulls that towards zero. Impute again, and "
            "give this model's formula as formula=."
        )
    straightened = [
        node.value
        for node in terms.predictors
        if node.kind == "name" and node.value in respected.ratings and is_affected([node])
    ]
    if straightened:
        doubts.append(
            f"The imputation took the categories of {listing(straightened)} as numbers, which pulls their effects "
            "towards a straight line. Impute again, and give this model's formula as formula=."
        )
    unordered = [name for name, is_ordered in made_categories(terms.predictors).items() if not is_ordered]
    doubts += miscoding_doubts(terms, unordered, respected, filled)
    if terms.random and respected.cluster is None and is_affected(terms.predictors):
        doubts.append(
            f"The values were imputed without the groups of '{terms.random[0].group}', which makes those too alike. "
            "Impute again, and give this model's formula as formula=."
        )
    return doubts
