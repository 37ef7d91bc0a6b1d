"""A model's linear predictors on some rows, with their slopes and their gradients in the parameters."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from lineal.formula.design import Design, TermValues
from lineal.formula.evaluated_rows import EvaluatedRows, offset_slope
from lineal.formula.random_design import GroupingDesign
from lineal.models.core.effect_spread import EffectSpread
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix

_LEAST_VARIANCE = 1e-12  # An SD has no derivative at zero, and one this small changes no mean.


class Values(NamedTuple):
    """Some functions of the parameters, with a value on each row.

    Attributes:
        values: Their values, as functions × rows.
        gradient: From weights that are outcomes × functions × rows, this gives the gradient of each outcome's weighted
            sum of the values.
    """

    values: Array
    gradient: Callable[[Array], Array]


class RowFunctions(Protocol):
    """Some of the functions of a row on which its means depend."""

    def values(self) -> Values:
        """Return them on the rows as they are."""

    def values_on(self, changed: EvaluatedRows, names: Collection[str]) -> Values:
        """Return them on the same rows, of which some columns have been changed."""

    def slopes(self, name: str) -> Values:
        """Return their derivatives in one column."""


class _Columns:
    """A matrix of few enough rows that its dense columns can be written out once."""

    def __init__(self, matrix: ImplicitMatrix) -> None:
        self.matrix = matrix
        self.block = matrix.dense_block(slice(None), np.zeros(matrix.width))

    def times(self, right: Array) -> Array:
        """Return the transpose of X @ right."""
        return self.matrix.multiplier(right)(slice(None), self.block)

    def sums(self, weights: Array) -> Array:
        """Return X' @ weights', given a row of weights for each sum."""
        sums = np.empty((self.matrix.width, len(weights)))
        sums[self.matrix.dense_columns] = np.dot(self.block, weights.T)
        for part in self.matrix.grouped:
            assert part.cells is not None
            assert part.coding is not None
            product = part.product(slice(None))
            cells = np.maximum(part.cells, 0)  # A row with no level has weights of NaN already.
            for k, row in enumerate(weights if product is None else weights * product):
                sums[part.columns, k] = part.coding @ np.bincount(cells, row, part.coding.shape[1])
        return sums


class _SomeTerms:
    """The columns of some terms, with their `positions` in the design's whole matrix."""

    def __init__(self, design: Design, terms: TermValues, n_rows: int) -> None:
        matrix, self.positions = design.matrix_of_terms(terms, n_rows)
        self._columns = _Columns(matrix)

    def times(self, right: Array) -> Array:
        return self._columns.times(np.vstack([np.zeros(right.shape[1]), right[self.positions]]))

    def sums(self, weights: Array) -> Array:
        return self._columns.sums(weights)[1:]


@dataclass(frozen=True, eq=False)
class SharedDesign:
    """The linear predictors that have one design. The model has `n_parameters`, of which `coef` are the first."""

    predictors: Sequence[LinearPredictor]
    coef: Array
    n_parameters: int
    rows: EvaluatedRows

    @property
    def _design(self) -> Design:
        return self.predictors[0].design

    @cached_property
    def _whole(self) -> _Columns:
        return _Columns(self._design.matrix(self.rows.variables, self.rows.n_rows, None))

    @cached_property
    def _on_matrix(self) -> Array:
        return np.column_stack([predictor.on_matrix(self.coef) for predictor in self.predictors])

    @cached_property
    def _etas(self) -> Array:
        """The predictors without their offset."""
        if all(predictor.centred is None for predictor in self.predictors):
            return self._whole.times(self._on_matrix)
        return np.stack([predictor.values(self._whole.matrix, None, self.coef) for predictor in self.predictors])

    def _with_offset(self, etas: Array, rows: EvaluatedRows) -> Array:
        offset = self._design.offset(rows.variables)
        if offset is not None:
            etas = etas + offset
        is_undefined = rows.lack_a_level(self._design)
        return np.where(is_undefined, np.nan, etas) if is_undefined.any() else etas

    def _gradient(self, sums_of: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """Turn a way to weighted sums of the matrix's columns into a way to gradients in the parameters."""

        def gradient(weights: Array) -> Array:
            n_outcomes, n_predictors, n_rows = weights.shape
            sums = sums_of(weights.reshape(-1, n_rows)).reshape(-1, n_outcomes, n_predictors)
            parts = [each.contrasts(sums[:, :, j], self.n_parameters) for j, each in enumerate(self.predictors)]
            return np.asarray(sum(parts))

        return gradient

    def values(self) -> Values:
        return Values(self._with_offset(self._etas, self.rows), self._gradient(self._whole.sums))

    def values_on(self, changed: EvaluatedRows, names: Collection[str]) -> Values:
        """Only the terms that hold the columns are written again."""
        design = self._design
        nodes = set(self.rows.made_of(names))
        indices = [index for index, term in enumerate(design.terms.terms) if not nodes.isdisjoint(term)]
        before, after = (
            _SomeTerms(design, [(index, rows.variables) for index in indices], rows.n_rows)
            for rows in (self.rows, changed)
        )

        def sums_of(weights: Array) -> Array:
            sums = self._whole.sums(weights)
            sums[after.positions] = after.sums(weights)
            return sums

        etas = self._etas + (after.times(self._on_matrix) - before.times(self._on_matrix))
        return Values(self._with_offset(etas, changed), self._gradient(sums_of))

    def slopes(self, name: str) -> Values:
        design = self._design
        slopes = self.rows.slopes(design, name)
        terms = _SomeTerms(design, design.differentiated_terms(self.rows.variables, slopes), self.rows.n_rows)

        def sums_of(weights: Array) -> Array:
            sums = np.zeros((len(self._on_matrix), len(weights)))
            np.add.at(sums, terms.positions, terms.sums(weights))
            return sums

        return Values(terms.times(self._on_matrix) + offset_slope(design, slopes), self._gradient(sums_of))


@dataclass(frozen=True, eq=False)
class RandomSD:
    """The SD σ of a row's sum of random effects, where σ² = Σ z'Gz over the groupings.

    Its parameters follow the model's `n_coefficients`, and are the standard normal variables of the `spread`.
    """

    spread: EffectSpread
    n_coefficients: int
    rows: EvaluatedRows

    def _columns(self, rows: EvaluatedRows) -> list[Array]:
        return [design.columns(rows.variables, rows.n_rows, None) for design in self.spread.designs]

    def _column_slopes(self, grouping: GroupingDesign, name: str) -> Array:
        return np.concatenate([self.rows.slope_block(design, name)[0][design.columns] for design in grouping.designs])

    def _form(self, left: Sequence[Array], right: Sequence[Array]) -> Values:
        """Return Σ left' G right on each row."""
        spread = self.spread
        triples = zip(left, spread.covariances, right, strict=True)
        values = sum(np.einsum("ai,ai->i", a, covariance @ b) for a, covariance, b in triples)

        def gradient(weights: Array) -> Array:
            result = np.zeros((len(weights), self.n_coefficients + spread.n_errors))
            for a, changes, b in zip(left, spread.changes, right, strict=True):
                products = (weights * a) @ b.T
                result[:, self.n_coefficients :] += np.einsum("kab,rab->kr", products, changes)
            return result

        return Values(np.asarray(values)[None], gradient)

    def _sd(self, rows: EvaluatedRows) -> Values:
        columns = self._columns(rows)
        variance = self._form(columns, columns)
        sd = np.sqrt(np.maximum(variance.values, _LEAST_VARIANCE))
        return Values(sd, lambda weights: variance.gradient(weights / (2 * sd)))

    def values(self) -> Values:
        return self._sd(self.rows)

    def values_on(self, changed: EvaluatedRows, names: Collection[str]) -> Values:
        return self._sd(changed)

    def slopes(self, name: str) -> Values:
        sd = self.values()
        half = self._form(self._columns(self.rows), [self._column_slopes(each, name) for each in self.spread.designs])
        slope = half.values / sd.values
        return Values(
            slope, lambda weights: half.gradient(weights / sd.values) - sd.gradient(weights * slope / sd.values)
        )


def side_by_side(parts: Sequence[Values]) -> Values:
    """Join several sets of functions into one."""
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum([len(part.values) for part in parts])[:-1]

    def gradient(weights: Array) -> Array:
        pieces = np.split(weights, ends, axis=1)
        return np.asarray(sum(part.gradient(piece) for part, piece in zip(parts, pieces, strict=True)))

    return Values(np.concatenate([part.values for part in parts]), gradient)
