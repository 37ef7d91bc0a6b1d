"""What the models that have a family and a link share in naming their means and their ratios."""

import numpy as np
import pandas as pd

from lineal.errors import LinealError
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.linear_predictor import Centred, LinearPredictor, response_transform
from lineal.models.core.problem import Problem
from lineal.models.core.scales import Scale
from lineal.models.glm.response import Response
from lineal.numerics.glm.families import Binomial, Family
from lineal.numerics.glm.links import Link
from lineal.prose import either, of_runs, runs_of, say


def outcome_of(response: Response, family: Family) -> BinaryOutcome | None:
    if not isinstance(family, Binomial):
        return None
    return BinaryOutcome(response.event, response.trials is not None, response.values)


def response_note(problem: Problem, outcome: BinaryOutcome | None) -> list[str]:
    return [say("The event is {}.", outcome.event)] if outcome else problem.scoring_note()


def linked_predictor(
    problem: Problem, scale: Scale, outcome: BinaryOutcome | None, centred: Centred | None
) -> LinearPredictor:
    """Return the one predictor of a model whose `scale` is a link."""
    transform, label = response_transform(problem)
    if outcome is not None and outcome.is_level:
        label = say("probability of {}", of_runs(runs_of(outcome.event)))
    elif outcome is not None and outcome.has_trials:
        label = either(label, say("probability of a success"))
    columns = np.arange(len(problem.design.columns))
    return LinearPredictor(problem.design, columns, scale, label, centred=centred, transform=transform)


def as_ratios(table: pd.DataFrame, link: Link) -> pd.DataFrame:
    """Exponentiate the estimates and limits of a tidy table, in place."""
    if not link.ratio:
        raise LinealError(f"Under the {link.name} link, exp(estimate) is no ratio. Leave it out.")
    with np.errstate(over="ignore"):
        for column in ("estimate", "conf_low", "conf_high"):
            table[column] = np.exp(table[column])
    return table
