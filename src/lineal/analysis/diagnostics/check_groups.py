"""Checks of a mixed model's groups: their effects, the slopes that they are denied, and their influence."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.diagnostics.check_spread import Shape
from lineal.analysis.diagnostics.finding import Finding, Limits, Verdict
from lineal.analysis.diagnostics.remedies import string_literal, term_text
from lineal.data.columns import Factor, Numeric, as_factor
from lineal.display import apa
from lineal.formula.labels import named_listing, named_term
from lineal.formula.syntax import Node
from lineal.models.core.random_effects import GroupedResiduals, GroupEffects, RandomEffects
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_GROUPS = 5
# Under a link, a predicted effect is near normal only if the group's own data account for this share of its variance.
_LEAST_RELIABILITY = 0.8
_SLOPE_LIMITS = Limits(caution=1.2, problem=1.5)
_MOST_PREDICTORS = 60
_MOST_LEVELS = 10
_LEAST_VARIATION = 1e-10
_SINGULAR = 1e-9
_MOST_NAMED = 4
_MOST_CELLS = 20_000_000


def random_effects(random: RandomEffects, residuals: GroupedResiduals) -> Finding:
    """Look for a singular fit, too few groups, and effects that are far from normal.

    The coefficients are little harmed by any of these, so none is worse than a caution.
    """
    groupings = random.groupings
    scores = [each for grouping in groupings for each in _scores(grouping, residuals.fit.is_generalised)]
    shapes = [(Shape.of(each.values), each) for each in scores if each.is_testable]
    worst = min(shapes, key=lambda tested: tested[0].p_value, default=None)
    size = p_value = math.nan
    verdict: Verdict = "ok"
    message = "The groups' effects show no clear departure from normal."
    remedy = "fit.plot('caterpillar'); look for a predictor that sets the outlying groups apart"
    if worst is None:
        message = "The data tell too little of each group's effects to judge their distribution."
    else:
        shape, effect = worst
        size = shape.size
        p_value = min(shape.p_value * len(shapes), 1)
        if shape.verdict(p_value) != "ok":
            verdict = "caution"
            message = say("The groups' effects are not normal for {} ({}).", effect.name, shape.in_words)
            message += " The coefficients are little affected, but predictions for new groups are."

    fewest = min(groupings, key=lambda grouping: len(grouping.levels))
    if random.singularity:
        verdict = "caution"
        message = random.singularity
        remedy = (
            f"fit.update({string_literal(random.simpler_formula)})" if random.simpler_formula else "fit.random_tests()"
        )
    elif len(fewest.levels) < _FEWEST_GROUPS:
        verdict = "caution"
        message = say("{} has only {} groups, which tell little of their variance.", fewest.label, len(fewest.levels))
        remedy = "fit.variance_intervals(); consider making it a fixed factor"
    drawn = worst[1] if worst is not None else next(iter(scores), None)
    draw = partial(_draw_scores, drawn)
    return Finding("random effects", verdict, "|skew|, or half |kurtosis|", size, p_value, message, remedy, draw)


@dataclass(frozen=True, eq=False)
class _Scores:
    """One effect's predictions, each over the SD that such a prediction has."""

    name: str
    values: Array
    is_testable: bool


def _scores(grouping: GroupEffects, is_generalised: bool) -> list[_Scores]:
    """A prediction's variance is the effect's, less what is still uncertain given the data."""
    found = []
    for j in np.flatnonzero(grouping.sds).tolist():
        reliability = 1 - (grouping.errors[j] / grouping.sds[j]) ** 2
        is_known = reliability > _SINGULAR
        values = grouping.modes[j, is_known] / (grouping.sds[j] * np.sqrt(reliability[is_known]))
        is_testable = len(values) >= _FEWEST_GROUPS and bool(np.ptp(values))
        if is_generalised and reliability.mean() < _LEAST_RELIABILITY:
            is_testable = False
        found.append(_Scores(say("{} by {}", grouping.effect_labels[j], grouping.label), values, is_testable))
    return found


def _draw_scores(scores: _Scores | None, axes: "Axes") -> None:
    from lineal.display.plots import distributions, scatter, style

    axes.set(xlabel="Normal quantile")
    if scores is not None and len(scores.values):
        scatter.points(axes, distributions.normal_quantiles(len(scores.values)), np.sort(scores.values))
        axes.axline((0, 0), slope=1, color=style.GREY, lw=0.9, ls="--")
        axes.set(ylabel=style.wrapped(say("{}, standardised", scores.name), 24))


@dataclass(frozen=True, eq=False)
class _SlopeTest:
    """Whether the residuals' slopes differ between groups. `scores` has each group's slope over its SE."""

    grouping: GroupEffects
    predictor: Node
    label: str
    scores: Array

    @property
    def ratio(self) -> float:
        return float(np.mean(self.scores**2))

    @property
    def p_value(self) -> float:
        return float(chisq_p_value(self.ratio * len(self.scores), len(self.scores)))


def random_slopes(random: RandomEffects, residuals: GroupedResiduals, overdispersion: float) -> Finding | None:
    """Test each predictor that varies within groups, and has no random slope there, for a slope that differs.

    Such a slope inflates the variance of the predictor's coefficient by about the ratio that is given as the size.
    Any `overdispersion` would inflate every score alike, and is divided out.
    """
    tests = []
    for position, grouping in enumerate(random.groupings):
        sloped = {name for node in grouping.slopes for name in node.names()}
        for predictor in residuals.problem.terms.predictors[:_MOST_PREDICTORS]:
            if not sloped.isdisjoint(predictor.names()):
                continue
            label = named_term([predictor], residuals.problem.frame.labels)
            for values in _columns_of(residuals, predictor):
                scores = _slope_scores(residuals, residuals.codes(position), values)
                if len(scores) >= _FEWEST_GROUPS:
                    tests.append(_SlopeTest(grouping, predictor, label, scores / math.sqrt(overdispersion)))
    if not tests:
        return None
    test = min(tests, key=lambda test: (test.p_value, -test.ratio))
    p_value = min(test.p_value * len(tests), 1)
    verdict = _SLOPE_LIMITS.verdict(p_value, test.ratio)
    message = "No predictor without a random slope clearly needs one."
    if verdict != "ok":
        message = say(
            "The effect of {} differs between the groups of {}, which the model ignores, so its standard error is too "
            "small.",
            test.label,
            test.grouping.label,
        )
    remedy = f"add {term_text((test.predictor,))} to the random term of {test.grouping.name}"
    draw = partial(_draw_scores, _Scores(say("Slope of {}", test.label), test.scores, is_testable=True))
    return Finding("random slopes", verdict, "variance ratio", test.ratio, p_value, message, remedy, draw)


def _columns_of(residuals: GroupedResiduals, predictor: Node) -> list[Array]:
    """Return a number's values, or an indicator of each of a factor's levels. Of two levels, one is enough."""
    model = residuals.problem.model
    column = model.variables[predictor]
    if not isinstance(column, Numeric | Factor):
        return []
    if isinstance(column, Numeric) and predictor not in residuals.problem.design.codings:
        return [column.floats[model.positions]]
    codes = as_factor(column).codes[model.positions]
    levels = np.unique(codes)
    if len(levels) > _MOST_LEVELS:
        return []
    return [(codes == level).astype(float) for level in (levels[1:] if len(levels) == 2 else levels)]


def _slope_scores(residuals: GroupedResiduals, codes: Array, values: Array) -> Array:
    """Return the score of a slope in each group within which the values vary.

    Its SE ignores what the model's other effects have taken from the residuals, which makes the test conservative.
    """
    weights = residuals.case_weights if residuals.working_weights is None else residuals.working_weights
    values = values - values.mean()
    totals = np.bincount(codes, weights)
    means = np.bincount(codes, weights * values) / np.where(totals > 0, totals, 1)
    within = values - means[codes]
    information = np.bincount(codes, weights * within**2)
    varies = information > _LEAST_VARIATION * np.bincount(codes, weights * values**2)
    scores = np.bincount(codes, within * residuals.scores)
    return np.asarray(scores[varies] / np.sqrt(residuals.fit.dispersion * information[varies]))


def cooks_distances(residuals: GroupedResiduals, grouping: int) -> Array:
    """Return how far dropping each group would move the coefficients, with the variances held fixed.

    Group g's rows have B'V⁻¹B = A and B'V⁻¹e = s, and without them the coefficients of B fall by (I − A)⁻¹s. That is
    exact for nested groupings. The effects of a crossed grouping are taken as known.
    """
    basis, weighted = residuals.basis
    codes = residuals.codes(grouping)
    errors = residuals.working + residuals.effects_within(grouping)
    shifts = np.transpose([np.bincount(codes, column * errors) for column in weighted])
    rank = len(basis)
    is_essential = np.zeros(len(shifts), bool)
    if shifts.size * rank <= _MOST_CELLS:  # Among more groups than that, each one's A is negligible.
        shares = np.array([[np.bincount(codes, left * right) for right in basis] for left in weighted])
        remaining = np.eye(rank) - shares.transpose(2, 0, 1)
        is_essential = np.linalg.svd(remaining, compute_uv=False)[:, -1] < _SINGULAR
        remaining[is_essential] = np.eye(rank)
        shifts = np.linalg.solve(remaining, shifts[:, :, None])[:, :, 0]
    return np.where(is_essential, np.inf, np.sum(shifts**2, axis=1) / (rank * residuals.fit.dispersion))


def influential_groups(random: RandomEffects, residuals: GroupedResiduals) -> Finding:
    """Look for a group whose removal would move the coefficients beyond their 50% confidence region."""
    by_grouping = {position: cooks_distances(residuals, position) for position in residuals.outermost}
    position, distances = max(by_grouping.items(), key=lambda item: item[1].max())
    grouping = random.groupings[position]
    rank = residuals.fit.rank
    limit = max(special.fdtri(rank, max(len(distances) - rank, 1), 0.5), 1)
    largest = float(distances.max())
    beyond = [grouping.levels[group] for group in np.argsort(-distances) if distances[group] > limit]

    verdict: Verdict = "ok"
    message = "No single group moves the coefficients much."
    if beyond:
        verdict = "caution"
        named = say("{} {}", grouping.label, named_listing(beyond, most=_MOST_NAMED))
        message = say(
            "Dropping {} would move the coefficients a long way (Cook's distance {}).", named, apa.fixed(largest, 2)
        )
    if largest == math.inf:
        verdict = "problem"
        essential = [grouping.levels[group] for group in np.flatnonzero(distances == math.inf).tolist()]
        message = say(
            "A coefficient rests wholly on {} {}.", grouping.label, named_listing(essential, most=_MOST_NAMED)
        )
    remedy = "check those groups, and report the fit with and without them, using subset="
    draw = partial(_draw_distances, grouping, distances)
    return Finding("influential groups", verdict, "largest Cook's distance", largest, math.nan, message, remedy, draw)


def _draw_distances(grouping: GroupEffects, distances: Array, axes: "Axes") -> None:
    from lineal.display.plots import diagnostics, style

    diagnostics.spikes(axes, np.where(np.isfinite(distances), distances, np.nan), pd.Index(grouping.levels))
    axes.set(xlabel=style.wrapped(grouping.label), ylabel="Cook's distance", xticks=[])
