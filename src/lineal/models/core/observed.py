"""A model's response and weights as numbers, on rows that are at hand."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric
from lineal.errors import LinealError, listing
from lineal.formula.design import numeric_response, response_column
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.formula.operators import numbers
from lineal.models.core.categories import Categories
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.residuals import WorkingModel
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix


@dataclass(frozen=True)
class ObservedResponse:
    """`values` is None for a response of categories. The `weights` of a binomial response include its trials."""

    values: Array | None
    weights: Array | None
    n_rows: int

    @property
    def case_weights(self) -> Array:
        """The weights, or ones if there are none."""
        return np.ones(self.n_rows) if self.weights is None else self.weights


@dataclass(frozen=True)
class ResponseReader:
    """The capability of a model that has no working model, and whose response may be two levels or two columns."""

    read: Callable[[LoadedProblem], ObservedResponse]


def observed_response(fit: ModelProtocol, problem: LoadedProblem) -> ObservedResponse:
    """Return the response on the fit's own rows, or on a part or sample of them."""
    if reader := fit.capability(ResponseReader):
        return reader.read(problem)
    if fit.capability(Categories):
        return ObservedResponse(None, problem.weights, problem.n_rows)
    working = fit.capability(WorkingModel)
    if working is not None:
        rows = working.on(problem)
        return ObservedResponse(rows.response, rows.prior_weights, problem.n_rows)
    node, column = response_column(problem.model)
    if isinstance(column, Factor) and (column.scores is None or len(fit.predictors) > 1):
        return ObservedResponse(None, problem.weights, problem.n_rows)
    return ObservedResponse(problem.model.used(numbers(column, node.label)), problem.weights, problem.n_rows)


def with_responses(problem: LoadedProblem) -> ImplicitMatrix:
    """Return [1 X y], where y is the response less the offset."""
    response = numeric_response(problem.model)
    columns = response.columns if isinstance(response, Matrix) else (response.values,)
    if problem.offset is not None:
        columns = tuple(values - problem.offset for values in columns)
    return problem.matrix.with_columns(columns)


def binary_outcome(
    name: str, column: Column, rows: Array | None = None, levels: tuple[str, ...] = ()
) -> tuple[Array, str]:
    """Return numbers as they are, or 1 for the second of two levels, with the name of the event."""
    assert not isinstance(column, Matrix)
    if rows is not None:
        column = column.take(rows)
    if isinstance(column, Numeric):
        return column.floats, "TRUE" if column.kind == "logical" else "1"
    refuse_numbers_stored_as_text(name, column)
    levels = tuple(dict.fromkeys(levels + column.used_levels()))
    if len(levels) != 2:
        raise LinealError(
            f"'{name}' must have two levels, but has {len(levels)}: {listing(levels)}. Name the event, as in "
            f"I({name} == '{levels[-1]}')."
        )
    return column.with_levels(levels).lookup(np.array([0.0, 1.0])), levels[1]
