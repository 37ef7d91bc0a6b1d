"""True outcomes beside their scores, from a binomial fit or from arrays."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.samples import formula_model, measured, model_frame_of_arrays, model_notes
from lineal.analysis.requirements import require_fit
from lineal.data.columns import Factor
from lineal.data.inputs import Data, as_frame
from lineal.display.result import Result
from lineal.errors import LinealError
from lineal.formula.design import response_column
from lineal.formula.evaluate import Scope
from lineal.formula.labels import named_variable
from lineal.formula.model_frame import ModelFrame
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.model import Model
from lineal.models.core.observed import binary_outcome, observed_response
from lineal.models.core.predicting import LinearPrediction, Rows
from lineal.numerics.arrays import Array
from lineal.options import refuse_unused
from lineal.prose import say

# The first argument is a binomial fit, a formula, or the true outcomes. The second is a formula's data, or the scores.
Truth: TypeAlias = Model | str | ArrayLike
Scores: TypeAlias = ArrayLike | Data

_PREDICTOR_DECIMALS = 11
_WHOLE_NUMBER_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Scored:
    """The outcomes of some rows, and the scores that are meant to predict them.

    Attributes:
        events: The number, or weight, of the events that each row stands for.
        others: The same of the non-events.
        scores: Each row's score. A higher one predicts the event.
        notes: Sentences on what the event is, and on which rows these are.
        clusters: Each row's cluster, numbered from 0, or None if the rows are independent.
    """

    events: Array
    others: Array
    scores: Array
    notes: list[str]
    clusters: Array | None = None

    @property
    def are_counts(self) -> bool:
        """Whether the events and non-events are whole numbers. Any other weights are taken as sampling weights."""
        return _are_whole(self.events) and _are_whole(self.others)

    @property
    def are_independent_trials(self) -> bool:
        """Whether each event and each non-event is an observation of its own."""
        return self.clusters is None and self.are_counts

    def unit_totals(self, values: Array) -> Array:
        """Sum a value of each row within the independent units, which are the clusters or else the rows."""
        if self.clusters is None:
            return values
        return np.bincount(self.clusters, values)


def _are_whole(values: Array) -> bool:
    return bool(np.abs(values - values.round()).max() < _WHOLE_NUMBER_TOLERANCE)


def scored(truth: Truth, scores: Scores, data: Data, analysis: str) -> Scored:
    """Read a binomial fit, a formula and its data, or the truth and the scores as arrays."""
    if isinstance(truth, Result):
        if isinstance(truth, Model):
            require_fit(truth, analysis)
        outcome = truth.capability(BinaryOutcome) if isinstance(truth, Model) else None
        if not isinstance(truth, Model) or outcome is None or scores is not None:
            raise LinealError(f"{analysis} takes a binomial glm (with data= for new rows), or truth and scores.")
        result = _of_fitted_rows(truth, outcome) if data is None else _of_new_rows(truth, outcome, data)
    elif isinstance(truth, str):
        result = _of_variables(formula_model(truth, scores, data))
    elif scores is None:
        raise LinealError(f"{analysis} needs scores beside the true outcomes. Give both, or a binomial glm.")
    else:
        refuse_unused("the truth and the scores are arrays", data=data is not None)
        result = _of_variables(model_frame_of_arrays(truth, scores))
    if not result.events.any() or not result.others.any():
        raise LinealError(f"{analysis} needs both events and non-events, and the outcome is constant. Check the data.")
    return result


def _probabilities(fit: Model, rows: Rows) -> Array:
    """Return the fit's probability of the event in each row."""
    (predictor,) = fit.predictors
    eta = LinearPrediction(fit.estimates, predictor).eta(rows)
    # Rounding makes rows with the same values tie, whatever order their sums were taken in.
    return predictor.scale.inverse(eta.round(_PREDICTOR_DECIMALS))


def _of_fitted_rows(fit: Model, outcome: BinaryOutcome) -> Scored:
    problem = fit.problem.loaded()
    observed = observed_response(fit, problem)
    assert observed.values is not None
    notes = [say("The event is {}.", outcome.event), "These are the fitted rows, so new data will do somewhat worse."]
    if not fit.units.are_rows:
        notes.append(f"The errors allow for the fit's {fit.units.name}.")
    return Scored(
        events=observed.case_weights * observed.values,
        others=observed.case_weights * (1 - observed.values),
        scores=_probabilities(fit, problem),
        notes=notes + problem.notes(),
        clusters=fit.units.codes(problem),
    )


def require_plain_rows(fit: Model, has_trials: bool = False) -> None:
    if "weights" in fit.problem.options or not fit.units.are_rows or has_trials:
        raise LinealError(
            "On new data, this fit's weights or clusters would be ignored. Pass the truth and its predictions."
        )


def _of_new_rows(fit: Model, outcome: BinaryOutcome, data: Data) -> Scored:
    require_plain_rows(fit, outcome.has_trials)
    frame = as_frame(data)
    model = fit.problem.head.model
    node, fitted_column = response_column(model)
    new_column = Scope(frame, model.memory).variable(node)
    if isinstance(new_column, Factor) and isinstance(fitted_column, Factor):
        # The fit's levels decide which is the event, whatever their order in the new data.
        y = new_column.with_levels(fitted_column.used_levels(model.rows)).lookup(np.array([0.0, 1.0]))
    else:
        y, _ = binary_outcome(node.label, new_column)

    probabilities = _probabilities(fit, frame)
    is_complete = ~np.isnan(y) & ~np.isnan(probabilities)
    events = y[is_complete]
    notes = [say("The event is {}.", outcome.event), f"On {len(events):,} complete rows of the {frame.n_rows:,} given."]
    return Scored(events, 1 - events, probabilities[is_complete], notes)


def _of_variables(model: ModelFrame) -> Scored:
    """Read the first of two variables as the truth, and the second as the score."""
    nodes = list(model.terms.predictors)
    if model.terms.formula.response is not None:
        nodes.insert(0, model.terms.formula.response)
    if len(nodes) != 2:
        raise LinealError("Two variables are needed. Write 'truth ~ score'.")
    truth, score = nodes

    y, event = binary_outcome(truth.label, model.variables[truth], model.rows)
    if ((y != 0) & (y != 1)).any():
        raise LinealError(f"The true outcome '{truth.label}' comes first, and must be 0/1, boolean or two levels.")
    scores = model.used(measured(score.label, model.variables[score], ranks=True))
    notes = [
        say("The event is {} = {}, and a higher score predicts it.", named_variable(truth, model.frame.labels), event),
        *model_notes(model),
    ]
    return Scored(y, 1 - y, scores, notes)
