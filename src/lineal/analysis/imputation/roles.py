"""Deciding what each column does in an imputation, from the data and the options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.analysis.imputation.analysis_model import AnalysisModel, Completion, analysis_model
from lineal.analysis.imputation.derived import Derived, scale_score, separate_derived
from lineal.analysis.imputation.extension import extended
from lineal.analysis.imputation.variables import MOST_CATEGORIES, Reason, Variable, at_its_level, screened, with_methods
from lineal.analysis.scales.items import Item
from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError, counted, listing, no_such_column, warn
from lineal.formula.imputed_terms import made_categories
from lineal.formula.parse import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.numerics.imputation.conditional import Clusters, Method

_FEWEST_CLUSTERS = 3


@dataclass(frozen=True, eq=False)
class Roles:
    """The part that each column plays.

    Attributes:
        completion: The variables, and the columns that follow from them.
        left_out: The reason for which each other column takes no part.
        cluster: The column that names the clusters, if there are any.
        clusters: Those clusters.
        terms: The analysis formula, if there is one. Of several, it is the last, with the others' terms added.
        mediators: The responses of the formulas before the last.
        model: Its columns.
        scales: The names of the scales that were asked for.
    """

    completion: Completion
    left_out: Mapping[str, Reason]
    cluster: str | None
    clusters: Clusters | None
    terms: Terms | None
    mediators: Sequence[str]
    model: AnalysisModel | None
    scales: Sequence[str]


def assign_roles(
    frame: Frame,
    formulas: Sequence[str],
    cluster: str | None,
    scales: Mapping[str, Sequence[Item]],
    methods: Mapping[str, Method],
    excluded: Sequence[str],
) -> Roles:
    """Sort the columns. The frame must have a column for each of the `scales` already."""
    equations = [_analysis_terms(formula, frame) for formula in formulas]
    mediators = _mediators(equations, cluster)
    terms = _joint_terms(equations, frame)
    cluster = cluster or _cluster_of(terms)
    clusters = None if cluster is None else _clusters(frame, cluster)
    in_formula = _formula_columns(terms, cluster, frame)
    items = [item.name for scale in scales.values() for item in scale]
    needed = list(dict.fromkeys([*in_formula, *items, *methods]))
    for name in (*excluded, *needed):
        if name not in frame:
            raise no_such_column(name, frame.names)
        if name in excluded and name in needed:
            raise LinealError(f"'{name}' is in exclude=, but another option needs it. Take it out of one of them.")

    set_apart = [*scales, *([] if cluster is None else [cluster])]
    variables, left_out = screened(frame, needed, [*excluded, *set_apart], is_clustered=cluster is not None)
    left_out = {name: reason for name, reason in left_out.items() if name not in set_apart}
    _require_modelled(frame, needed, left_out)
    if not variables:
        raise LinealError(f"No column can take part in an imputation: {listing(left_out)} are left out. Add others.")
    variables = with_methods(variables, {**_methods_of_codes(terms, variables, items), **methods}, items, in_formula)
    measures = set(in_formula) - set(items)
    variables = [extended(each, frame.series(each.name).dtype) if each.name in measures else each for each in variables]
    if clusters is not None:
        variables = [at_its_level(variable, clusters) for variable in variables]
    variables, found = separate_derived(variables, [*items, *methods], in_formula)

    by_name = {variable.name: variable for variable in variables}
    derived: dict[str, Derived] = {each.name: each for each in found}
    derived |= {name: scale_score(frame, name, scale, by_name) for name, scale in scales.items()}
    fixed = {name: frame.column(name) for name in (*needed, *set_apart) if name in left_out or name == cluster}
    completion = Completion(by_name, derived, fixed)
    model = None if terms is None else analysis_model(terms, mediators, cluster, completion, frame)
    return Roles(completion, left_out, cluster, clusters, terms, mediators, model, list(scales))


def _analysis_terms(formula: str, frame: Frame) -> Terms:
    parsed = parse_formula(formula)
    if parsed.response is None:
        raise LinealError("The formula has no response. Give the analysis's own, as in 'y ~ x * z'.")
    return expand(parsed, frame.names, mixed=True)


def _mediators(equations: Sequence[Terms], cluster: str | None) -> list[str]:
    """Return the responses of the formulas before the last, and refuse formulas that are no causal sequence."""
    if len(equations) < 2:
        return []
    if cluster is not None or any(terms.random for terms in equations):
        raise LinealError("An imputation in groups takes one formula. Give that of the last response alone.")
    used: set[str] = set()
    responses = []
    for terms in equations:
        response = terms.formula.response
        assert response is not None
        if response.kind != "name":
            raise LinealError(
                f"Each of several formulas needs a column as its response. Compute '{response.label}' first."
            )
        if response.value in used:
            raise LinealError(
                f"'{response.value}' is the response of a formula, and is in an earlier one too. Give one formula for "
                "each response, in causal order."
            )
        responses.append(response.value)
        used.update([response.value], *(node.names() for node in terms.variables))
    return responses[:-1]


def _joint_terms(equations: Sequence[Terms], frame: Frame) -> Terms | None:
    """Return the last formula, with the responses and the terms of the others among its own terms."""
    if len(equations) < 2:
        return equations[0] if equations else None
    *earlier, last = equations
    responses = [(terms.formula.response,) for terms in earlier if terms.formula.response]
    added = [term for terms in earlier for term in terms.terms]
    return _analysis_terms(last.written([*last.terms, *responses, *added]), frame)


def _cluster_of(terms: Terms | None) -> str | None:
    """Return the column that a formula's random terms are grouped by, if it has any."""
    groupings = {term.group: term.factors for term in terms.random} if terms else {}
    if not groupings:
        return None
    factors = next(iter(groupings.values()))
    if len(groupings) > 1 or len(factors) > 1 or factors[0].kind != "name":
        raise LinealError(
            f"An imputation has two levels at most, and the formula groups by {listing(groupings)}. Give the one "
            "column whose groups matter most, as cluster=."
        )
    return factors[0].value


def _formula_columns(terms: Terms | None, cluster: str | None, frame: Frame) -> list[str]:
    """Return the columns behind the response, the fixed effects and the cluster's random slopes."""
    if terms is None or terms.formula.response is None:
        return []
    own = [term for term in terms.random if term.group == cluster]
    if others := [term.group for term in terms.random if term not in own]:
        warn(f"The imputation has random effects for '{cluster}' alone, and none for {listing(others)}.")
    slopes = [node for term in own for node in term.effects.predictors]
    nodes = [terms.formula.response, *terms.predictors, *terms.offsets, *slopes]
    names = dict.fromkeys(name for node in nodes for name in node.names())
    return [name for name in names if name in frame or name not in ("T", "F", "pi")]


def _methods_of_codes(terms: Terms | None, variables: Sequence[Variable], items: Sequence[str]) -> dict[str, Method]:
    """Return a model of categories for each column of numbers that the formula takes as categories."""
    if terms is None or terms.formula.response is None:
        return {}
    is_ordered = made_categories([terms.formula.response, *terms.predictors])
    methods: dict[str, Method] = {}
    for variable in variables:
        has_codes = isinstance(variable.column, Numeric) and len(variable.examples) <= MOST_CATEGORIES
        if has_codes and variable.name in is_ordered and variable.name not in items:
            methods[variable.name] = "ordinal" if is_ordered[variable.name] else "multinomial"
    return methods


def _clusters(frame: Frame, name: str) -> Clusters:
    groups = as_factor(frame.column(name)).codes
    if (groups < 0).any():
        raise LinealError(
            f"The cluster '{name}' is missing in {counted(int((groups < 0).sum()), 'row')}, and a row's group "
            "cannot be imputed. Drop those rows."
        )
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    if len(firsts) < _FEWEST_CLUSTERS or len(firsts) == len(codes):
        raise LinealError(
            f"'{name}' has {counted(len(firsts), 'group')} in {counted(len(codes), 'row')}, which cannot tell the "
            "variance between groups from that within them. Leave cluster= out."
        )
    return Clusters(codes, firsts)


def _require_modelled(frame: Frame, needed: Sequence[str], left_out: Mapping[str, Reason]) -> None:
    for name in needed:
        if name in left_out and frame.series(name).hasnans:
            problem = "has no values" if left_out[name] == "empty" else "has only one value besides its gaps"
            raise LinealError(f"'{name}' {problem}, so it cannot be imputed. Fill it in, or leave it out of the call.")
