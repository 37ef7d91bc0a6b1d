"""The likelihood of the response under each candidate for a covariate's missing value.

Weighting the candidates by it makes the imputation compatible with the analysis model, interactions and all. This is
the method of Bartlett, Seaman, White and Carpenter (2015).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lineal.analysis.imputation.plan import Plan, positions
from lineal.analysis.imputation.variables import Variable
from lineal.numerics.arrays import Array, grouping_order
from lineal.numerics.imputation.conditional import Completed, Conditional, Equation
from lineal.numerics.imputation.linear import marginal_log_densities
from lineal.numerics.runtime.parallel import spans

_SPAN_CELLS = 500_000


class Outcome(NamedTuple):
    """An equation of the analysis model, a draw of its parameters, and the response's codes."""

    equation: Equation
    conditional: Conditional
    codes: Array

    def counts(self, rows: Array) -> Array:
        """Tell whether each row has a response. One that was itself imputed says nothing of the covariates."""
        return np.isin(rows, self.equation.others, invert=True, kind="table")


class _Changes(NamedTuple):
    """How some `columns` of the matrix would change, in each of some `rows` under each candidate in turn."""

    columns: Array
    rows: Array
    amounts: Array
    is_undefined: Array


def log_likelihoods(
    plan: Plan,
    completed: Completed,
    codes: Mapping[str, Array],
    variable: Variable,
    candidates: Array,
    outcomes: Sequence[Outcome],
) -> Array:
    """Return the log-likelihood of each candidate for each gap. For a cluster-level variable a gap is a cluster."""
    rows = variable.missing
    if plan.clusters is not None and variable.is_cluster_level:
        changes = _changes(plan, completed, codes, variable, candidates, rows)
        return _of_clusters(plan.clusters.codes[rows], completed, changes, outcomes)

    etas = [outcome.conditional.drawn.of(completed) for outcome in outcomes]
    totals = np.zeros(candidates.shape)
    width = 1 + len(variable.coding) + plan.terms.stop - plan.terms.start
    for span in spans(len(rows), max(_SPAN_CELLS // (len(candidates) * width), 1)):
        changes = _changes(plan, completed, codes, variable, candidates[:, span], rows[span])
        for outcome, eta in zip(outcomes, etas, strict=True):
            totals[:, span] += _of_rows(completed, changes, outcome, eta) * outcome.counts(rows[span])
        totals[:, span][changes.is_undefined] = -np.inf
    return totals


def _changes(
    plan: Plan, completed: Completed, codes: Mapping[str, Array], variable: Variable, candidates: Array, rows: Array
) -> _Changes:
    assert plan.model is not None
    repeated = np.tile(rows, len(candidates))
    tried = {name: codes[name][repeated] for name in plan.model.covariates}
    tried[variable.name] = candidates.ravel()
    block = np.concatenate([variable.coding.take(tried[variable.name], axis=1), plan.model.terms(tried, repeated)])
    block = block.reshape(len(block), *candidates.shape)
    is_undefined = np.isnan(block[-1])
    columns = positions([plan.places[variable.name], plan.terms])
    block -= completed.matrix[np.ix_(columns, rows)][:, None]
    block[:, is_undefined] = 0
    return _Changes(columns, repeated, block.reshape(len(block), -1), is_undefined)


def _of_rows(completed: Completed, changes: _Changes, outcome: Outcome, etas: Array) -> Array:
    conditional = outcome.conditional
    clusters = None if completed.clusters is None else completed.clusters.codes[changes.rows]
    tried = etas.take(changes.rows, axis=1) + conditional.drawn.shifts(changes.columns, changes.amounts, clusters)
    if conditional.categories is None:
        residuals = completed.matrix[outcome.equation.targets[0]][changes.rows] - tried[0]
        densities = residuals**2 / (-2 * conditional.variances[0].residual)
    else:
        densities = conditional.categories.log_probability(outcome.codes[changes.rows], tried)
    return np.asarray(densities.reshape(changes.is_undefined.shape))


def _of_clusters(clusters: Array, completed: Completed, changes: _Changes, outcomes: Sequence[Outcome]) -> Array:
    """The random effects are integrated out, as a cluster's own would make up for whatever value it had been given."""
    distinct, places = np.unique(clusters, return_inverse=True)
    shape = changes.is_undefined.shape
    rows = changes.rows[: shape[1]]
    totals = np.zeros((shape[0], len(distinct)))
    for outcome in outcomes:
        counts = outcome.counts(rows)
        z = completed.block(outcome.equation.slopes, rows[counts])
        models = zip(outcome.equation.targets, outcome.conditional.linear, outcome.conditional.variances, strict=True)
        for target, predictor, variances in models:
            residuals = completed.matrix[target][rows] - np.dot(predictor.fixed[0], completed.matrix[:, rows])
            tried = residuals - predictor.shifts(changes.columns, changes.amounts, None).reshape(shape)
            totals += marginal_log_densities(tried[:, counts], z, places[counts], len(distinct), variances)
    candidates, gaps = np.nonzero(changes.is_undefined)
    totals[candidates, places[gaps]] = -np.inf
    return totals


def choice_in_clusters(
    plan: Plan,
    codes: Array,
    variable: Variable,
    candidates: Array,
    log_weights: Array,
    outcomes: Sequence[Outcome],
    generator: np.random.Generator,
) -> Array:
    """Choose among the candidates for a covariate whose cluster mean is in the model too, and update the `outcomes`.

    A new value moves that mean. The cluster's random intercept is moved to make up for it, which leaves the other rows'
    likelihoods as they were, and changes only the intercept's own density. That ties a cluster's gaps together, so they
    are filled one at a time, though in all the clusters at once.
    """
    assert plan.clusters is not None
    clusters = plan.clusters.codes[variable.missing]
    sizes = np.bincount(plan.clusters.codes)[clusters]
    moves = (variable.coding[:, candidates] - variable.coding[:, None, codes[variable.missing]]) / sizes
    means = plan.means[variable.name]
    models = [
        pair for each in outcomes for pair in zip(each.conditional.linear, each.conditional.variances, strict=True)
    ]
    shifts = np.array([np.tensordot(predictor.fixed[0, means], moves, 1) for predictor, _ in models])
    slopes = np.array([np.dot(predictor.effects[0], variances.precision[0]) for predictor, variances in models])
    curvatures = np.array([[variances.precision[0, 0]] for _, variances in models])

    # Adding Gumbel noise turns each weighted draw into a maximum.
    scores = log_weights + generator.gumbel(size=log_weights.shape) - np.tensordot(curvatures[:, 0] / 2, shifts**2, 1)
    chosen = np.zeros(len(clusters), np.intp)
    for gaps in _rounds(clusters):
        own = clusters[gaps]
        chosen[gaps] = (scores[:, gaps] + (slopes[:, None, own] * shifts[:, :, gaps]).sum(axis=0)).argmax(axis=0)
        slopes[:, own] -= curvatures * shifts[:, chosen[gaps], gaps]

    made = moves[:, chosen, np.arange(len(chosen))]
    mean_moves = np.array([np.bincount(clusters, column, len(plan.clusters.firsts)) for column in made])
    for outcome in outcomes:
        drawn = [] if outcome.conditional.categories is None else [outcome.conditional.drawn]
        for predictor in (*outcome.conditional.linear, *drawn):
            predictor.effects[:, :, 0] -= np.dot(predictor.fixed[:, means], mean_moves)
    return chosen


def _rounds(clusters: Array) -> list[Array]:
    """Divide some rows into each cluster's first, each cluster's second, and so on."""
    by_cluster = grouping_order(clusters)
    ordered = clusters[by_cluster]
    ranks = np.arange(len(ordered)) - ordered.searchsorted(ordered)
    return np.split(by_cluster[grouping_order(ranks)], np.bincount(ranks).cumsum()[:-1])
