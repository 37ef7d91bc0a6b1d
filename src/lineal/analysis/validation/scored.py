"""True outcomes beside their scores, from a binomial fit or from arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.analysis.classical.samples import formula_model, measured, model_notes, paired_model
from lineal.data.columns import Factor
from lineal.data.inputs import Data, as_frame
from lineal.display.result import Result
from lineal.errors import LinealError
from lineal.formula.design import response_column
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import ModelFrame
from lineal.models.glm.glm import GeneralisedModel
from lineal.models.glm.response import binary_outcome
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial


@dataclass(frozen=True)
class Scored:
    """Each row stands for so many `events` and `others`. `clusters` are codes, if rows are not independent."""

    events: Array
    others: Array
    scores: Array
    notes: list[str]
    clusters: Array | None = None


def scored(truth: Any, scores: Any, data: Data, analysis: str) -> Scored:
    if isinstance(truth, Result):
        if not (isinstance(truth, GeneralisedModel) and isinstance(truth.family, Binomial)) or scores is not None:
            raise LinealError(f"{analysis} takes a binomial glm (with data= for new rows), or truth and scores.")
        result = _fitted(truth) if data is None else _held_out(truth, data)
    elif isinstance(truth, str):
        result = _given(formula_model(truth, scores, data))
    elif scores is None:
        raise LinealError(f"{analysis} needs scores beside the true outcomes. Give both, or a binomial glm.")
    else:
        result = _given(paired_model(truth, scores))
    if not (result.events.any() and result.others.any()):
        raise LinealError(f"{analysis} needs both events and non-events, and the outcome is constant. Check the data.")
    return result


def _probabilities(fit: GeneralisedModel, eta: Array) -> Array:
    """Rounded, so that rows with the same predictors tie whatever order their sums were taken in."""
    return fit.scale.inverse(eta.round(11))


def _fitted(fit: GeneralisedModel) -> Scored:
    weights = fit.likelihood.prior
    clusters = fit.problem.groups("cluster").codes if "cluster" in fit.problem.options else None
    notes = [f"The event is {fit.observed.event}.", "These are the fitted rows, so new data will do somewhat worse."]
    notes += ["The errors allow for the fit's clusters."] * (clusters is not None) + fit.problem.notes()
    return Scored(weights * fit.response, weights * (1 - fit.response), _probabilities(fit, fit.eta), notes, clusters)


def _held_out(fit: GeneralisedModel, data: Data) -> Scored:
    if fit.problem.options or fit.observed.trials is not None:
        raise LinealError(
            "On new data, this fit's weights or clusters would be ignored. Pass the truth and its predictions."
        )
    frame, (node, original) = as_frame(data), response_column(fit.problem.model)
    column, eta = Scope(frame, fit.problem.model.memory).variable(node), fit.predicted(frame)[0]
    if isinstance(column, Factor) and isinstance(original, Factor):
        y = column.with_levels(original.used_levels(fit.problem.model.rows)).lookup(np.array([0.0, 1.0]))
    else:
        y = binary_outcome(node.label, column)[0]
    known = ~np.isnan(y + eta)
    notes = [f"The event is {fit.observed.event}.", f"On {known.sum():,} complete rows of the {frame.n_rows:,} given."]
    return Scored(y[known], 1 - y[known], _probabilities(fit, eta[known]), notes)


def _given(model: ModelFrame) -> Scored:
    response = model.terms.formula.response
    nodes = [*([response] if response else []), *model.terms.predictors]
    if len(nodes) != 2:
        raise LinealError("Two variables are needed. Write 'truth ~ score'.")
    y, event = binary_outcome(nodes[0].label, model.variables[nodes[0]], model.rows)
    if (y * y != y).any():
        raise LinealError(f"The true outcome '{nodes[0].label}' comes first, and must be 0/1, boolean or two levels.")
    scores = model.used(measured(nodes[1].label, model.variables[nodes[1]], ranks=True))
    return Scored(
        y,
        1 - y,
        scores,
        [f"The event is {nodes[0].label} = {event}, and a higher score predicts it.", *model_notes(model)],
    )
