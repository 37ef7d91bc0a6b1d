"""A problem's rows as an elastic net needs them: whole, without each fold, and that fold's loss."""

from abc import ABC, abstractmethod
from functools import cached_property, partial

import numpy as np

from lineal.data.columns import Factor
from lineal.data.streams.source import needs_memory
from lineal.errors import LinealError
from lineal.models.core.folds import Folds, assign_folds, fold_rows
from lineal.models.core.observed import with_responses
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.glm.response import Response, response_for
from lineal.models.streamed.sampling import part_generator
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Gaussian
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.cross_products import cross_products
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.row_summary import choose_shift
from lineal.numerics.penalised.paths import Path, PenalisedLikelihood, PenalisedProblem, PenalisedSquares
from lineal.numerics.runtime.parallel import in_parallel

_MOST_CELLS = 1_000_000_000
_MOST_GRAM_COLUMNS = 5000
_MOST_GRAM_CELLS = 100_000_000
_CONSTANT = "The response is constant, or becomes so when a fold is held out. Use more rows, or other folds."
_SUREST = 1e-5  # A held-out probability is kept this far from 0 and 1, as in glmnet.


class TrainingData(ABC):
    """Paths are fitted on columns less their `shift`. `fold_sizes` has each fold's total weight."""

    shift: Array
    fold_sizes: Array

    def __init__(self, problem: Problem, response: Response, family: Family, link: Link, factors: Array) -> None:
        """`factors` are each column's share of the penalty."""
        self.problem = problem
        self.event = response.event
        self.family = family
        self.link = link
        self.factors = factors
        self.is_gaussian = isinstance(family, Gaussian)

    @abstractmethod
    def without(self, fold: int | None) -> PenalisedProblem:
        """Return the penalised problem of all the rows, or of those outside a fold."""

    @abstractmethod
    def held_out(self, fold: int, path: Path) -> Array:
        """Return what a fold's loss comes from: a row for each of the path's points, linear in its coefficients."""

    @abstractmethod
    def loss(self, fold: int, held_out: Array) -> Array:
        """Return the fold's mean squared error or deviance at each λ."""

    def unshifted(self, coef: Array) -> Array:
        """Turn coefficients on the shifted columns into those on the data's own."""
        slopes = coef[..., 1:]
        intercept = coef[..., 0] - slopes @ self.shift[1 : coef.shape[-1]]
        if self.is_gaussian:
            intercept = intercept + self.shift[-1]
        return np.concatenate([intercept[..., None], slopes], axis=-1)


def training_data(
    problem: Problem, family: Family, link: Link, factors: Array, folds: Folds | None, seed: int
) -> TrainingData:
    """A tall Gaussian problem needs only each fold's cross-products, and so can stream. Any other is held densely."""
    response = response_for(problem.head, family)
    is_gaussian = isinstance(family, Gaussian)
    if problem.is_streamed:
        if not is_gaussian or not (folds is None or isinstance(folds, int | str)) or folds == "loo":
            raise needs_memory("An elastic net that is not Gaussian, or whose folds are no count or column,")
        shift = choose_shift(with_responses(problem.head), response.weights)
        grams = _streamed_grams(problem, shift, folds, seed)
        return _FoldGrams(problem, response, family, link, factors, shift, grams)
    loaded = problem.loaded()
    held = [] if folds is None else fold_rows(assign_folds(loaded.model, folds, np.random.default_rng(seed)))
    is_tall = len(factors) < min(problem.n, _MOST_GRAM_COLUMNS)
    if is_gaussian and is_tall and len(held) * len(factors) ** 2 < _MOST_GRAM_CELLS:
        shift = choose_shift(with_responses(loaded), response.weights)
        grams = list(in_parallel(partial(_gram, loaded, shift), held or [np.arange(loaded.n_rows)]))
        return _FoldGrams(problem, response, family, link, factors, shift, grams)
    return _DenseRows(loaded, response, family, link, factors, held)


def _gram(problem: LoadedProblem, shift: Array, rows: Array) -> Array:
    matrix = with_responses(problem)
    part = ImplicitMatrix(matrix.parts, len(rows), np.asarray(matrix.source(rows)))
    return cross_products(part, shift, None if problem.weights is None else problem.weights[rows])


def _grams_of_part(shift: Array, folds: int | str | None, seed: int, part: LoadedProblem) -> dict[str, Array]:
    if isinstance(folds, str):
        named = part.groups("folds")
    else:
        count = folds or 1
        codes = part_generator(part.frame, seed).integers(0, count, part.n_rows)
        named = Factor(codes, tuple(map(str, range(count))))
    by_level = zip(named.levels, fold_rows(named.codes), strict=False)
    return {level: _gram(part, shift, rows) for level, rows in by_level if len(rows)}


def _streamed_grams(problem: Problem, shift: Array, folds: int | str | None, seed: int) -> list[Array]:
    totals: dict[str, Array] = {}
    for grams in problem.each(partial(_grams_of_part, shift, folds, seed)):
        for level, gram in grams.items():
            totals[level] = totals.get(level, 0) + gram
    if folds is not None and len(totals) < 2:
        raise LinealError("There must be at least two folds. Give folds= a larger count, or a column that varies.")
    return list(totals.values())


class _FoldGrams(TrainingData):
    """The cross-products of [1 X y] in each fold. A single matrix means that there are no folds."""

    def __init__(
        self,
        problem: Problem,
        response: Response,
        family: Family,
        link: Link,
        factors: Array,
        shift: Array,
        grams: list[Array],
    ) -> None:
        super().__init__(problem, response, family, link, factors)
        self.shift = shift
        self._grams = grams
        weights = np.array([gram[0, 0] for gram in grams])
        self._total_weight = weights.sum()
        self.fold_sizes = weights if len(grams) > 1 else weights[:0]

    def without(self, fold: int | None) -> PenalisedProblem:
        gram = np.sum([each for k, each in enumerate(self._grams) if k != fold], axis=0)
        weight = gram[0, 0]
        is_constant = gram[-1, -1] * weight <= gram[0, -1] ** 2 * (1 + 1e-12)
        if not weight or (fold is None and is_constant):
            raise LinealError(_CONSTANT)
        is_wide = weight / self._total_weight * self.problem.n < len(self.factors)
        return PenalisedSquares(self.factors, is_wide, gram=gram)

    def held_out(self, fold: int, path: Path) -> Array:
        return np.column_stack([path.coef, -np.ones(len(path.coef))])

    def loss(self, fold: int, held_out: Array) -> Array:
        squares = np.einsum("ij,ij->i", held_out @ self._grams[fold], held_out)
        return np.asarray(squares / (self.fold_sizes[fold] or 1))


class _DenseRows(TrainingData):
    """The design written out, one column to a row. A Gaussian response is its last row."""

    def __init__(
        self, problem: LoadedProblem, response: Response, family: Family, link: Link, factors: Array, folds: list[Array]
    ) -> None:
        super().__init__(problem, response, family, link, factors)
        matrix = with_responses(problem) if self.is_gaussian else problem.matrix
        if matrix.width * matrix.n_rows > _MOST_CELLS:
            raise LinealError(
                f"This fit holds its design in memory, up to {_MOST_CELLS:,} cells. Use fewer rows or columns."
            )
        self._folds = folds
        self._y = response.y
        self._weights = np.ones(problem.n_rows) if response.weights is None else response.weights
        self.fold_sizes = np.array([self._weights[rows].sum() for rows in folds])
        self._block = matrix.block(slice(None))
        self.shift = np.append(0, self._block[1:] @ self._weights / self._weights.sum())
        self._block -= self.shift[:, None]

    @cached_property
    def _offset(self) -> Array:
        offset = self.problem.loaded().used_offset
        return np.zeros(len(self._y)) if offset is None else offset

    def without(self, fold: int | None) -> PenalisedProblem:
        rows = np.arange(len(self._y))
        if fold is not None:
            rows = np.delete(rows, self._folds[fold])
        y = self._y[rows]
        weights = self._weights[rows]
        if not weights.any() or (np.ptp(y) == 0 and (fold is None or y[0] in self.family.bounds)):
            raise LinealError(_CONSTANT)
        is_wide = len(rows) < len(self.factors)
        if self.is_gaussian:
            return PenalisedSquares(self.factors, is_wide, rows=(self._block[1:].take(rows, axis=1), weights))
        block = self._block.take(rows, axis=1)
        return PenalisedLikelihood(self.factors, is_wide, block, y, weights, self._offset[rows], self.family, self.link)

    def held_out(self, fold: int, path: Path) -> Array:
        used = np.flatnonzero(path.coef.any(axis=0))
        return np.asarray(np.dot(path.coef[:, used], self._block[np.ix_(used, self._folds[fold])]))

    def loss(self, fold: int, held_out: Array) -> Array:
        rows = self._folds[fold]
        if self.is_gaussian:
            losses = (held_out - self._block[-1, rows]) ** 2
        else:
            mu = self.link.inverse(held_out + self._offset[rows])
            if isinstance(self.family, Binomial):
                mu = mu.clip(_SUREST, 1 - _SUREST)
            losses = self.family.deviances(self._y[rows], mu)
        return np.asarray(losses @ self._weights[rows] / (self.fold_sizes[fold] or 1))
