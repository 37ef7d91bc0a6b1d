"""What an imputation says of itself: each column's treatment, the account of the method, and any doubts."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lineal.analysis.imputation.convergence import Traces
from lineal.analysis.imputation.derived import Composite
from lineal.analysis.imputation.plan import Plan
from lineal.analysis.imputation.roles import Roles
from lineal.analysis.imputation.variables import Reason, Variable
from lineal.data.columns import as_factor
from lineal.data.frame import Frame
from lineal.display import apa
from lineal.errors import counted, listing
from lineal.formula.labels import named, named_listing, named_term, named_variable
from lineal.prose import capitalised, console_only, join, say, series

METHOD_NAMES: Mapping[str, str] = {
    "pmm": "predictive mean matching",
    "residual": "regression with local residuals",
    "logistic": "logistic regression",
    "ordinal": "ordinal logistic regression",
    "multinomial": "multinomial logistic regression",
    "derived": "computed from other variables",
    "copied": "copied from known values",
}
_REASONS: Mapping[Reason, str] = {
    "excluded": "excluded",
    "empty": "no values",
    "constant": "constant",
    "identifier": "identifier",
    "text": "free text or too many categories",
    "date": "date",
    "doubt": "values in doubt",
}
_FEWEST_DONORS = 10
_MOST_FILTER_VALUES = 10
_CHANCE_OF_A_SKIP = 1e-8  # It is small because every pair of columns is tried.


class Treatment(NamedTuple):
    """What was done with a column.

    Attributes:
        n_missing: The number of its gaps.
        method: The key of the method that filled them, which is empty if none did.
        is_predictor: Whether it helped to impute others.
        reason: Why it did not, if it did not.
    """

    n_missing: int
    method: str
    is_predictor: bool
    reason: str = ""


def _method_of(variable: Variable, plan: Plan) -> str:
    if not len(variable.missing):
        return "copied" if variable.gaps.any() else ""
    is_in_model = plan.is_covariate(variable) or plan.is_sole_outcome(variable)
    return "residual" if variable.method == "pmm" and is_in_model else variable.method


def treatments(frame: Frame, roles: Roles, plan: Plan) -> dict[str, Treatment]:
    """Return what was done with each of the data's columns."""
    found = {}
    for name in frame.names:
        n_missing = int(frame.series(name).isna().sum())
        if name in plan.variables:
            found[name] = Treatment(n_missing, _method_of(plan.variables[name], plan), True)
        elif name in roles.completion.derived:
            sources = listing(roles.completion.sources([name]))
            found[name] = Treatment(n_missing, "derived" if n_missing else "", False, f"a function of {sources}")
        else:
            reason = "cluster" if name == roles.cluster else _REASONS[roles.left_out[name]]
            found[name] = Treatment(n_missing, "", False, reason)
    return found


def method(iterations: int, seed: int) -> str:
    """Return the phrase that follows "Missing values were imputed 20 times"."""
    return say("by chained equations with {}{}", counted(iterations, "iteration"), apa.seed_remark(seed))


def remarks(frame: Frame, roles: Roles, plan: Plan) -> list[str]:
    """Return the sentences that a reader needs to repeat the imputation."""
    sentences = [
        _models_sentence(frame, roles, plan),
        _formula_sentence(frame, roles, plan),
        _cluster_sentence(frame, roles, plan),
        _ratings_sentence(frame, roles, plan),
        _selection_sentence(frame, plan),
        _derived_sentence(frame, roles),
        _left_out_sentence(frame, roles),
    ]
    return [sentence for sentence in sentences if sentence]


def _by_scale(names: list[str], frame: Frame, roles: Roles) -> str:
    """List some columns, but name a scale in place of its items if all of those that have gaps are among them."""
    others = names
    scales = []
    for scale in roles.scales:
        items = set(roles.completion.sources([scale]))
        if not items.isdisjoint(names) and not any(frame.series(item).hasnans for item in items - set(names)):
            scales.append(scale)
            others = [name for name in others if name not in items]
    if not scales:
        return named_listing(names, frame.labels, most=4)
    of_scales = say("the items of {}", named_listing(scales, frame.labels))
    return say("{} and {}", named_listing(others, frame.labels, most=4), of_scales) if others else of_scales


def _models_sentence(frame: Frame, roles: Roles, plan: Plan) -> str:
    by_method: dict[str, list[str]] = {}
    for variable in plan.variables.values():
        if len(variable.missing):
            by_method.setdefault(_method_of(variable, plan), []).append(variable.name)
    if not by_method:
        return ""
    uses = [say(METHOD_NAMES[key]) for key in by_method]
    if len(by_method) > 1:
        uses = [
            say("{} ({})", use, _by_scale(names, frame, roles))
            for use, names in zip(uses, by_method.values(), strict=True)
        ]
    return say("The imputation model had {}, and used {}.", counted(len(plan.variables), "variable"), series(uses))


def _formula_sentence(frame: Frame, roles: Roles, plan: Plan) -> str:
    if plan.model is None or roles.terms is None:
        return ""
    terms = [named_term(term, frame.labels) for term in roles.terms.terms]
    response = named_variable(plan.model.response, frame.labels)
    of_mediators = ""
    if roles.mediators:
        mediators = named_listing(roles.mediators, frame.labels)
        of_mediators = say(", and with that of {} on the terms that are causally prior", mediators)
    return say(
        "Values were drawn to be compatible with the regression of {} on {}{} (Bartlett et al., 2015).",
        response,
        series(terms) if terms else say("a constant"),
        of_mediators,
    )


def _cluster_sentence(frame: Frame, roles: Roles, plan: Plan) -> str:
    if roles.cluster is None or roles.clusters is None:
        return ""
    has_slopes = plan.model is not None and len(plan.model.centres) > plan.model.n_terms
    effects = say("random intercepts and the analysis's random slopes" if has_slopes else "random intercepts")
    groups = named(roles.cluster, frame.labels)
    sentence = say("The models had {} for the {} groups of {}", effects, len(roles.clusters.firsts), groups)
    constant = [name for name, each in plan.variables.items() if each.is_cluster_level and each.gaps.any()]
    if constant:
        sentence += say(", and kept {} constant within each", named_listing(constant, frame.labels))
    return sentence + "."


def _ratings_sentence(frame: Frame, roles: Roles, plan: Plan) -> str:
    names = [name for name, each in plan.variables.items() if each.is_rating]
    return say("The answers to {} were taken as numbers.", _by_scale(names, frame, roles)) if names else ""


def _selecting(plan: Plan) -> list[str]:
    return [name for name in plan.variables if name in plan.equations and plan.equations[name].selects]


def _selection_sentence(frame: Frame, plan: Plan) -> str:
    names = _selecting(plan)
    if not names:
        return ""
    listed = named_listing(names, frame.labels, most=4)
    return say("The predictors of {} were too many for all to be used, and were chosen by forward selection.", listed)


def _derived_sentence(frame: Frame, roles: Roles) -> str:
    derived = roles.completion.derived
    sentences = []
    if roles.scales:
        sentences.append(say("The scores of {} were computed from the imputed items.", named_listing(roles.scales)))
    for name in [name for name in derived if name not in roles.scales]:
        sources = named_listing(roles.completion.sources([name]), frame.labels, most=4)
        fate = "computed from the imputed values" if frame.series(name).hasnans else "not used as a predictor"
        sentences.append(say("As a function of {}, {} was {}.", sources, named(name, frame.labels), say(fate)))
    return join(" ", sentences)


def _left_out_sentence(frame: Frame, roles: Roles) -> str:
    by_reason: dict[Reason, list[str]] = {}
    for name, reason in roles.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    if not by_reason:
        return ""
    groups = [
        say("{} ({})", named_listing(names, frame.labels, most=4), say(_REASONS[reason]))
        for reason, names in by_reason.items()
    ]
    sentence = capitalised(say("the imputation left out {}.", join("; ", groups)))
    unfilled = [name for name in roles.left_out if frame.series(name).hasnans]
    return sentence + console_only(f" The gaps in {listing(unfilled)} remain.") if unfilled else sentence


def doubts(frame: Frame, roles: Roles, plan: Plan, traces: Traces) -> list[str]:
    """Return the warnings that an imputation calls for."""
    found = []
    if not any(frame.series(name).hasnans for name in (*plan.variables, *roles.completion.derived)):
        found.append("No value that could be imputed is missing, so all the imputations are the same.")
    if drifting := traces.drifting():
        found.append(
            f"The imputed values of {listing(drifting)} were still moving when the chains ended. Raise iterations=, "
            "and look at plot('trace')."
        )
    if scarce := [each.name for each in plan.order if len(each.observed) < min(_FEWEST_DONORS, len(each.missing))]:
        found.append(
            f"Fewer than {_FEWEST_DONORS} values of {listing(scarce)} were observed, and every imputed value is one of "
            "them. Do not rely on such a column."
        )
    found += _skipped_questions(plan)
    if roles.terms is None and (selecting := _selecting(plan)):
        found.append(
            f"There are too many predictors for {listing(selecting)}, so only the strongest were used, and weaker "
            "relations will be flattened. Give the analysis's formula=, whose variables are always used."
        )
    for name, each in roles.completion.derived.items():
        if isinstance(each, Composite) and len(each.sources) > 1 and (count := _given_without_sources(each)):
            found.append(
                f"'{name}' has a value in {counted(count, 'row')} where some of its parts are missing, and keeps it. "
                "If it is a score from the items that were answered, drop it, and give scales= instead."
            )
    return found


def _skipped_questions(plan: Plan) -> list[str]:
    """Warn of columns that were never observed in a whole group, as when a question was not put to it."""
    filters = [each for each in plan.variables.values() if len(each.examples) <= _MOST_FILTER_VALUES]
    sizes = [np.bincount(each.observed_codes, minlength=len(each.examples)) for each in filters]
    skipped: dict[tuple[str, int], list[str]] = {}
    for variable in plan.order:
        if variable.is_cluster_level:
            continue
        share_missing = len(variable.missing) / plan.n_rows
        for other, size in zip(filters, sizes, strict=True):
            n_missing = np.bincount(other.codes[variable.missing] + 1, minlength=len(size) + 1)[1:]
            codes = np.flatnonzero((n_missing == size) & (share_missing**size < _CHANCE_OF_A_SKIP))
            if len(codes):
                skipped.setdefault((other.name, int(codes[0])), []).append(variable.name)
                break

    found = []
    for (name, code), names in skipped.items():
        other = plan.variables[name]
        group = as_factor(other.column.take(other.examples[[code]]))
        found.append(
            f"No value of {listing(names)} was observed where '{name}' is {group.levels[group.codes[0]]}, so that "
            "group's imputed values rest on other groups alone. If the question did not apply to it, fill in its "
            "true value, such as 0, or use exclude=."
        )
    return found


def _given_without_sources(composite: Composite) -> int:
    lacks_source = np.logical_or.reduce([source.codes < 0 for source in composite.sources])
    return int(np.count_nonzero(lacks_source & ~np.isnan(composite.given)))
