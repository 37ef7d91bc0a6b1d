"""The capability to draw new responses from a model, and to estimate it again from each draw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from lineal.data.columns import Column
from lineal.formula.design import response_column
from lineal.models.core.estimates import Estimates
from lineal.models.core.model import Model
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array

Study: TypeAlias = Callable[[np.random.Generator], Estimates]


@dataclass(frozen=True)
class Simulation:
    """A model whose responses have a whole distribution.

    Attributes:
        study: From a problem that uses all its rows, and the fixed part of their linear predictor, this makes a
            function that draws responses and estimates the model from them. Any variances are the fit's own. It
            refuses a predictor or weights from which nothing can be drawn.
    """

    study: Callable[[LoadedProblem, Array], Study]


def refitting(fit: Model, problem: LoadedProblem, draw: Callable[[np.random.Generator], Column]) -> Study:
    """Return the study that refits a model to each response that is drawn."""
    node, _ = response_column(problem.model)

    def study(generator: np.random.Generator) -> Estimates:
        variables = {**problem.model.variables, node: draw(generator)}
        return fit.refit(problem.with_model(replace(problem.model, variables=variables))).estimates

    return study
