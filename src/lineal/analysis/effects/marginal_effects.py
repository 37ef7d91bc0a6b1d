"""Average marginal effects: what a predictor does to the response, averaged over the rows of the fit."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from lineal.analysis.effects.average_effects import AverageEffects, Comparison, Method, OverGroups, average_effects
from lineal.analysis.effects.marginal_request import Request, Variables
from lineal.analysis.effects.marginal_table import MarginalEffects, Row
from lineal.analysis.effects.marginal_wording import Wording
from lineal.analysis.effects.pooled_averages import pooled_averages
from lineal.analysis.requirements import require_means
from lineal.errors import LinealError, require_choice, require_proportion, warnings_noted
from lineal.models.core.fit import Fit
from lineal.models.core.imputations import Imputations
from lineal.models.core.random_effects import RandomEffects
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.predicted_grid import ScaleName, chosen_scale, inestimable_note
from lineal.options import refuse_unused


def marginal_effects(
    fit: Fit,
    variables: Variables = None,
    *,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    compare: Comparison = "difference",
    scale: ScaleName = "response",
    weighted: bool = True,
    random_effects: OverGroups = "average",
    level: float = 0.95,
) -> MarginalEffects:
    """Give each number's average slope, and each level's average difference from the first, in the response's units.

    `variables` are all the predictors unless named; a dict such as {"age": [30, 60]} compares values with the first.
    `by` averages within the groups of any column, and `at` gives every row some values. `compare="ratio"` gives risk
    ratios. Rows count by their weights and trials, unless `weighted=False`. The predictions of a `glmer` are averaged
    over its random effects, unless `random_effects="zero"`.

    >>> fit = li.glm("low ~ smoke + lwt", li.dataset("birthwt"), family="binomial")
    >>> li.marginal_effects(fit).tidy()["estimate"].round(3).tolist()
    [0.143, -0.003]
    """
    model = require_means(fit, "marginal_effects")
    require_proportion("level", level)
    require_choice("compare", compare, get_args(Comparison))
    require_choice("weighted", weighted, (True, False))
    require_choice("random_effects", random_effects, get_args(OverGroups))
    refuse_unused("the model has none", random_effects=random_effects == "zero" and not model.capability(RandomEffects))
    if not weighted and model.problem.sampling is not None:
        raise LinealError("weighted=False would ignore the survey's weights. Leave it out.")
    if at is not None and not isinstance(at, Mapping):
        raise LinealError("at= is a dict from variables to their values, such as {'age': [30, 60]}.")
    if scale == "link" and compare == "ratio":
        raise LinealError("Ratios are of predictions in the response's units. Leave out scale= or compare=.")
    grid = Grid(model, at)
    chosen_scale(grid, scale)

    method = Method(compare, scale, weighted, random_effects)
    wording = Wording(grid, method)
    with warnings_noted() as doubts:
        request = Request(grid, variables, by)
        imputations = model.capability(Imputations)
        if imputations is None:
            effects = average_effects(model, request, method)
        else:
            effects = pooled_averages(model, imputations, request, method)
    rows = [
        Row(focus, compared, outcome, place)
        for focus in request.focuses
        for compared in focus.levels[1:] or [""]
        for outcome in range(max(len(wording.outcomes), 1))
        for place in range(len(effects.has_rows))
    ]
    kept = np.flatnonzero([effects.has_rows[row.place] for row in rows])
    effects = effects.taking(kept)
    notes = [*wording.notes(request), *doubts, *_lost_notes(effects, compare), *model.notes]
    return MarginalEffects(wording, [rows[i] for i in kept.tolist()], request.keys, effects, level, notes)


def _lost_notes(effects: AverageEffects, compare: Comparison) -> list[str]:
    """Warn of the effects that are no numbers, and return the warnings as notes."""
    is_finite = np.isfinite(effects.values)
    undefined = "a row in which a transform or its slope is undefined"
    if compare == "ratio":
        undefined = f"an average prediction that is not positive, or {undefined}"
    estimate, _, _ = effects.tested()
    causes = {"separation": effects.is_separated, undefined: ~is_finite & ~effects.is_separated, "": is_finite}
    notes = []
    for cause, rows in causes.items():
        notes += inestimable_note(effects.estimates, estimate[rows], "effect", cause)
    return notes
