"""Chi-squared difference tests between nested structural models."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.anova_table import Anova
from lineal.models.core.fit import Fit
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.fit_measures import scaled_and_shifted
from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.models.sem.options import Method
from lineal.models.sem.ordinal_estimator import DiagonallyWeighted
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.sem.constrained import minimise_within, restricted_inverse
from lineal.numerics.sem.discrepancy import Discrepancy, GroupPoint
from lineal.numerics.sem.saturated import Saturated
from lineal.prose import either, paper_only, say

_HEADINGS = {"term": paper_only("Model"), "chisq": "Model χ²", "statistic": either("Difference", "Δχ²")}
_MOST_NESTED_DISCREPANCY = 1e-8


@dataclass(frozen=True, eq=False)
class ComparedStructure:
    """What the comparison needs of a structural model."""

    estimator: Estimator[GroupPoint]
    figures: Mapping[str, float]


def compare_structural(fits: Sequence[Fit]) -> Anova:
    """List the models from the freest to the most restricted, as lavaan does, and test each against the last."""
    given = [structure for fit in fits if (structure := fit.capability(ComparedStructure))]
    if len(given) < max(len(fits), 2) or len({model.estimator.method for model in given}) > 1:
        raise LinealError(
            "anova compares two or more nested sem fits with the same kind of errors. Fit them all alike."
        )
    models = sorted(given, key=lambda model: model.estimator.df)
    pairs = list(itertools.pairwise(model.estimator for model in models))
    for freer, tighter in pairs:
        _require_nested(freer, tighter)
    statistic = np.array([np.nan, *itertools.starmap(difference_statistic, pairs)])
    df_residual = [model.estimator.df for model in models]
    df = np.diff(df_residual, prepend=np.nan)
    columns: dict[str, Any] = {
        "term": [f"Model {given.index(model) + 1}" for model in models],
        "df_residual": df_residual,
    }
    for key in ("aic", "bic", "chisq"):
        if key in models[0].figures:
            columns[key] = [model.figures[key] for model in models]
    columns |= {"df": df, "statistic": statistic, "p_value": chisq_p_value(statistic, df)}
    first = models[0].estimator
    title = "Scaled chi-squared difference tests" if first.is_robust else "Chi-squared difference tests"
    notes = first.sample.notes + difference_notes(first.method, statistic[1:])
    return Anova(say(title), columns, "χ²", np.inf, notes, _HEADINGS)


def difference_notes(method: Method, statistics: Array) -> list[str]:
    """Say how the differences were scaled, and why any is missing."""
    if method == "ML":
        return []
    source = "Satorra (2000)" if method == "WLSMV" else "Satorra and Bentler (2001)"
    notes = [f"Δχ² is scaled by the method of {source}, so it is not the difference of the values of χ²."]
    if np.isnan(statistics).any():
        notes.append("A difference whose scaling factor is negative has no test. A Wald test can take its place.")
    return notes


def _require_same_data(freer: Estimator[GroupPoint], tighter: Estimator[GroupPoint], order: list[int]) -> None:
    if [group.name for group in freer.sample.groups] != [group.name for group in tighter.sample.groups]:
        raise LinealError("The models have different groups. Give both the same group=, and one of them equal=.")
    for one, other in zip(freer.sample.groups, tighter.sample.groups, strict=True):
        sds = np.sqrt(one.moments.covariance.diagonal())
        differences = one.moments.covariance - other.moments.covariance[np.ix_(order, order)]
        if one.n != other.n or np.abs(differences / sds / sds[:, None]).max() > 1e-7:
            raise LinealError("The models are fitted to different rows. Fit both to the same data.")


def _require_nested(freer: Estimator[GroupPoint], tighter: Estimator[GroupPoint]) -> None:
    """The freer model must reproduce the tighter one's moments exactly (Bentler and Satorra, 2010)."""
    names = freer.structure.roles.observed
    other_names = tighter.structure.roles.observed
    if set(names) != set(other_names):
        raise LinealError("The models have different variables. Keep each in both, with a path fixed to zero: y ~ 0*x.")
    if freer.binding or tighter.binding:
        raise LinealError("An inequality binds, so the difference is not a chi-squared. Write it as an equality.")
    order = [other_names.index(name) for name in names]
    _require_same_data(freer, tighter, order)

    target: Discrepancy[GroupPoint]
    if isinstance(freer, MaximumLikelihood):
        moments = []
        for group, implied in zip(freer.sample.groups, tighter.implied, strict=True):
            means = implied.means[order] if tighter.models[0].has_means else group.moments.means
            moments.append(Saturated(means, implied.covariance[np.ix_(order, order)]))
        target = freer.likelihood_of(moments)
    else:
        assert isinstance(freer, DiagonallyWeighted) and isinstance(tighter, DiagonallyWeighted)
        places = _statistic_places(freer, tighter)
        parts = zip(freer.groups, tighter.point.groups, strict=True)
        groups = [replace(each, statistics=at.fitted[:, places]) for each, at in parts]
        target = Discrepancy(groups, freer.discrepancy.shares)
    found = minimise_within(target, freer.theta[None], freer.constraints)
    if tighter.df == freer.df or found.values[0] > _MOST_NESTED_DISCREPANCY:
        raise LinealError(
            "The models are not nested: neither is a restriction of the other. Compare their AIC in glance()."
        )


def _statistic_places(freer: DiagonallyWeighted, tighter: DiagonallyWeighted) -> list[int]:
    """Return the position of each of the freer model's sample statistics among the tighter one's."""

    def positions(estimator: DiagonallyWeighted) -> dict[tuple[object, ...], int]:
        names = estimator.structure.roles.observed
        layout = estimator.groups[0].layout
        found: dict[tuple[object, ...], int] = {}
        for j, (kind, target, source) in enumerate(zip(layout.kinds, layout.targets, layout.sources, strict=True)):
            if kind == "~~":
                found[kind, frozenset([names[target], names[source]])] = j
            else:
                found[kind, names[target], source if kind == "|" else names[source]] = j
        return found

    own = positions(freer)
    others = positions(tighter)
    if own.keys() != others.keys():
        raise LinealError("The models differ in ordered=, or in which variables only predict. Write both alike.")
    return [others[key] for key in own]


def difference_statistic(freer: Estimator[GroupPoint], tighter: Estimator[GroupPoint]) -> float:
    """Return the statistic that tests a model against one that it is nested in."""
    df = tighter.df - freer.df
    difference = max(tighter.statistic - freer.statistic, 0)
    if isinstance(freer, DiagonallyWeighted):  # Satorra (2000)
        assert isinstance(tighter, DiagonallyWeighted)
        embedding = _embedding(freer, tighter)
        spread = (freer.inverse(freer.information) - restricted_inverse(freer.information, embedding)) @ freer.meat
        return scaled_and_shifted(difference, df, float(np.trace(spread)), float(np.sum(spread * spread.T)))
    if freer.is_robust:  # Satorra and Bentler (2001)
        scale = (tighter.expected_statistic - freer.expected_statistic) / df
        return difference / scale if scale > 0 else math.nan
    return difference


def _embedding(freer: DiagonallyWeighted, tighter: DiagonallyWeighted) -> Array:
    """Return the change in the freer model's parameters that best mimics a change in each of the tighter one's."""

    def jacobian(estimator: DiagonallyWeighted, group: int) -> Array:
        model = estimator.models[group]
        whitened = estimator.point.groups[group].slopes(model.free_entries)[0]
        return np.asarray(model.gathered(whitened) * estimator.groups[group].errors.T)

    places = _statistic_places(freer, tighter)
    gram = np.zeros((freer.n_free, freer.n_free))
    crossed = np.zeros((freer.n_free, tighter.n_free))
    for group, (model, other) in enumerate(zip(freer.models, tighter.models, strict=True)):
        own = jacobian(freer, group)
        gram[np.ix_(model.positions, model.positions)] += own.T @ own
        crossed[np.ix_(model.positions, other.positions)] += own.T @ jacobian(tighter, group)[places]
    return np.asarray(freer.inverse(gram) @ (crossed if tighter.tangents is None else crossed @ tighter.tangents))
