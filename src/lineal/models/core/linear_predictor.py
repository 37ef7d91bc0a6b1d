"""One linear predictor of a model."""

from dataclasses import dataclass, field

import numpy as np

from lineal.formula.design import Design, response_column
from lineal.formula.evaluate import Scope
from lineal.formula.labels import variable_label
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.models.core.problem import Problem
from lineal.models.core.scales import Scale, response_scale
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix


@dataclass(frozen=True)
class Centred:
    """Coefficients on a matrix's columns less their `shift`, in which a huge mean cancels no digits."""

    coef: Array
    shift: Array


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """A design, and the place of its coefficients among the model's.

    Attributes:
        design: The predictor's terms and columns.
        columns: For each of the design's coefficients, its position in the model's estimates.
        scale: The way from the predictor back to the response. Only its names matter if the model has several.
        mean_label: What the model's mean is of, such as "income" for a response of log(income).
        name: What tells this predictor from the model's others, such as an outcome's level.
        component: The part of the model that it belongs to. A term is tested once in each component.
        centred: A more accurate way to the predictor's values, if the model has one.
        transform: Under a link, the way back from any transform of the response that the formula makes.
        has_threshold: Whether the coefficient in the intercept's place is a threshold, which is subtracted. `on_matrix`
            and `contrasts` allow for that, so go through them and not by `columns` alone.
    """

    design: Design
    columns: Array
    scale: Scale
    mean_label: str
    name: str = ""
    component: str = ""
    centred: Centred | None = None
    transform: Scale = field(default_factory=Scale)
    has_threshold: bool = False

    def values(self, matrix: ImplicitMatrix, offset: Array | None, coef: Array) -> Array:
        """Return η on some rows, given all the model's coefficients."""
        if self.centred is None:
            eta = matrix.times(self.on_matrix(coef))
        else:
            eta = matrix.times(self.centred.coef, self.centred.shift)
        return eta if offset is None else eta + offset

    def on_matrix(self, by_coefficient: Array) -> Array:
        """Turn an array with a row for each of the model's coefficients into one for the design's matrix."""
        own = by_coefficient[self.columns]
        if self.has_threshold:
            own[0] = -own[0]
        return self.design.padded(own)

    def contrasts(self, block: Array, count: int) -> Array:
        """Turn a block of the design's matrix into contrasts on the model's `count` coefficients."""
        contrasts = np.zeros((block.shape[1], count))
        contrasts[:, self.columns] = block[self.design.columns].T
        if self.has_threshold:
            contrasts[:, self.columns[0]] *= -1
        return contrasts


def response_transform(problem: Problem) -> tuple[Scale, str]:
    """Return the way back from the formula's transform of the response, and the label of what was transformed."""
    model = problem.head.model

    def constant(node: Node) -> float:
        return float(numbers(Scope(model.frame).value(node), node.text)[0])

    scale, inner = response_scale(response_column(model)[0], constant)
    return scale, variable_label(inner, model.frame.labels)


def response_predictor(problem: Problem, centred: Centred | None = None) -> LinearPredictor:
    """Return the one predictor of a model that is linear in its response, which the formula may transform."""
    scale, label = response_transform(problem)
    return LinearPredictor(problem.design, np.arange(len(problem.design.columns)), scale, label, centred=centred)
