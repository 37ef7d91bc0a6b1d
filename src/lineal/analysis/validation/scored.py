"""True outcomes beside their scores, from a binomial fit or from arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.samples import formula_model, measured, model_frame_of_arrays, model_notes
from lineal.data.columns import Factor
from lineal.data.inputs import Data, as_frame
from lineal.display.result import Result
from lineal.errors import LinealError
from lineal.formula.design import response_column
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import ModelFrame
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.model import Model
from lineal.models.core.observed import binary_outcome, observed_response
from lineal.models.core.predicting import LinearPrediction, Rows
from lineal.numerics.arrays import Array
from lineal.options import refuse_unused


@dataclass(frozen=True)
class Scored:
    """Each row stands for so many `events` and `others`. `clusters` are codes, if rows are not independent."""

    events: Array
    others: Array
    scores: Array
    notes: list[str]
    clusters: Array | None = None


def scored(truth: Model | ArrayLike, scores: ArrayLike | Data, data: Data, analysis: str) -> Scored:
    """Take a binomial fit, a formula and its data, or the truth and the scores as arrays."""
    if isinstance(truth, Result):
        outcome = truth.capability(BinaryOutcome) if isinstance(truth, Model) else None
        if not isinstance(truth, Model) or outcome is None or scores is not None:
            raise LinealError(f"{analysis} takes a binomial glm (with data= for new rows), or truth and scores.")
        result = _fitted(truth, outcome) if data is None else _held_out(truth, outcome, data)
    elif isinstance(truth, str):
        result = _given(formula_model(truth, scores, data))
    elif scores is None:
        raise LinealError(f"{analysis} needs scores beside the true outcomes. Give both, or a binomial glm.")
    else:
        refuse_unused("the truth and the scores are arrays", data=data is not None)
        result = _given(model_frame_of_arrays(truth, scores))
    if not (result.events.any() and result.others.any()):
        raise LinealError(f"{analysis} needs both events and non-events, and the outcome is constant. Check the data.")
    return result


def _probabilities(fit: Model, rows: Rows) -> Array:
    """The predictor is rounded, so that rows with the same values tie whatever order their sums were taken in."""
    (predictor,) = fit.predictors
    eta = LinearPrediction(fit.estimates, predictor).eta(rows)
    return predictor.scale.inverse(eta.round(11))


def _fitted(fit: Model, outcome: BinaryOutcome) -> Scored:
    problem = fit.problem.loaded()
    observed = observed_response(fit, problem)
    assert observed.values is not None
    events = observed.case_weights * observed.values
    others = observed.case_weights * (1 - observed.values)
    notes = [f"The event is {outcome.event}.", "These are the fitted rows, so new data will do somewhat worse."]
    if not fit.units.are_rows:
        notes.append(f"The errors allow for the fit's {fit.units.name}.")
    return Scored(events, others, _probabilities(fit, problem), notes + problem.notes(), fit.units.codes(problem))


def _held_out(fit: Model, outcome: BinaryOutcome, data: Data) -> Scored:
    if {"weights", fit.units.option} & set(fit.problem.options) or outcome.has_trials:
        raise LinealError(
            "On new data, this fit's weights or clusters would be ignored. Pass the truth and its predictions."
        )
    frame = as_frame(data)
    model = fit.problem.head.model
    node, original = response_column(model)
    column = Scope(frame, model.memory).variable(node)
    if isinstance(column, Factor) and isinstance(original, Factor):
        y = column.with_levels(original.used_levels(model.rows)).lookup(np.array([0.0, 1.0]))
    else:
        y, _ = binary_outcome(node.label, column)
    probabilities = _probabilities(fit, frame)
    known = ~np.isnan(y + probabilities)
    notes = [f"The event is {outcome.event}.", f"On {known.sum():,} complete rows of the {frame.n_rows:,} given."]
    return Scored(y[known], 1 - y[known], probabilities[known], notes)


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
