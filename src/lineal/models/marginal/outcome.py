"""A model's several outcomes, as one more variable of a grid."""

from collections.abc import Sequence

import numpy as np

from lineal.data.columns import Factor
from lineal.formula.design import response_column
from lineal.models.core.problem import Problem
from lineal.models.marginal.variable import Levels, Variable
from lineal.prose import either


class Outcome(Variable):
    """It has the name of the response's column. Its levels are the model's own, whatever that column holds."""

    def __init__(self, problem: Problem, names: Sequence[str]) -> None:
        node, _ = response_column(problem.head.model)
        own = [name for name in node.names() if name in problem.frame]
        super().__init__(own[0], problem)
        if any(self.name in predictor.names() for predictor in problem.terms.predictors):
            self.name = node.text
        self.named = either(self.name, self.label)
        positions = np.arange(len(names))
        self.column = Factor(positions, tuple(names))
        self.levels = Levels(list(names), positions, positions[:0])
