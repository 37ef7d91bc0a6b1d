"""A problem's rows as an elastic net needs them: whole, without each fold, and that fold's loss."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from lineal.data.columns import Factor
from lineal.data.streams.source import needs_memory
from lineal.errors import LinealError
from lineal.models.core.folds import assign_folds, fold_rows
from lineal.models.core.problem import Problem
from lineal.models.glm.response import response_for
from lineal.models.linear.lm import with_responses
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Gaussian
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.cross_products import cross_products
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.row_summary import choose_shift
from lineal.numerics.penalised.paths import Path, Penalised, PenalisedLikelihood, PenalisedSquares
from lineal.numerics.runtime.parallel import in_parallel

_MOST_CELLS = 1_000_000_000
_CONSTANT = "The response is constant, or becomes so when a fold is held out. Use more rows, or other folds."
_SUREST = 1e-5  # A held-out probability is kept this far from 0 and 1, as in glmnet.


def _gram(problem: Problem, shift: Array, rows: Array) -> Array:
    matrix = with_responses(problem)
    part = ImplicitMatrix(matrix.parts, len(rows), np.asarray(matrix.source(rows)))
    return cross_products(part, shift, None if problem.weights is None else problem.weights[rows])


def _streamed_grams(problem: Problem, shift: Array, folds: Any, seed: int) -> list[Array]:
    from lineal.models.streamed.problem import part_generator

    def by_fold(part: Problem) -> dict[str, Array]:
        if isinstance(folds, str):
            named = part.groups("folds")
        else:
            codes = part_generator(part.model.frame, seed).integers(0, folds or 1, part.model.n_rows)
            named = Factor(codes, tuple(map(str, range(folds or 1))))
        return {
            level: _gram(part, shift, rows)
            for level, rows in zip(named.levels, fold_rows(named.codes), strict=False)
            if len(rows)
        }

    totals: dict[str, Array] = {}
    for grams in problem.each(by_fold):
        totals |= {level: totals.get(level, 0) + gram for level, gram in grams.items()}
    if folds is not None and len(totals) < 2:
        raise LinealError("There must be at least two folds. Give folds= a larger count, or a column that varies.")
    return list(totals.values())


class PenalisedData:
    """Paths are on shifted columns. A tall Gaussian problem needs only each fold's cross-products, so it can stream."""

    def __init__(self, problem: Problem, family: Family, link: Link, factors: Array, folds: Any, seed: int) -> None:
        self.problem, self.family, self.link, self.factors = problem, family, link, factors
        self.response, self.gaussian = response_for(problem.head, family), isinstance(family, Gaussian)
        self.matrix = with_responses(problem.head) if self.gaussian else problem.head.matrix
        if problem.streamed:
            if not self.gaussian or not (
                folds is None or isinstance(folds, int) or (isinstance(folds, str) and folds != "loo")
            ):
                raise needs_memory("An elastic net that is not Gaussian, or whose folds are no count or column,")
            self.by_gram, self.shift = True, choose_shift(self.matrix, self.response.weights)
            self._gather(_streamed_grams(problem, self.shift, folds, seed), folds)
            return
        self.folds = [] if folds is None else fold_rows(assign_folds(problem.model, folds, np.random.default_rng(seed)))
        self.weights = np.ones(problem.model.n_rows) if self.response.weights is None else self.response.weights
        self.by_gram = (
            self.gaussian and len(factors) < min(problem.n, 5000) and len(self.folds) * len(factors) ** 2 < 1e8
        )
        if self.by_gram:
            self.shift = choose_shift(self.matrix, self.response.weights)
            self._gather(
                list(in_parallel(partial(_gram, problem, self.shift), self.folds or [np.arange(problem.model.n_rows)])),
                folds,
            )
            return
        if self.matrix.width * self.matrix.n_rows > _MOST_CELLS:
            raise LinealError(
                f"This fit holds its design in memory, up to {_MOST_CELLS:,} cells. Use fewer rows or columns."
            )
        self.block, self.sizes = (
            self.matrix.block(slice(None)),
            np.array([self.weights[rows].sum() for rows in self.folds]),
        )
        self.shift = np.append(0, self.block[1:] @ self.weights / self.weights.sum())
        self.block -= self.shift[:, None]

    def _gather(self, grams: list[Array], folds: Any) -> None:
        self.total = sum(gram[0, 0] for gram in grams)
        self.grams, self.sizes = grams, np.array([] if folds is None else [gram[0, 0] for gram in grams])

    @cached_property
    def offset(self) -> Array:
        offset = self.problem.offset
        return np.zeros(len(self.weights)) if offset is None else self.problem.model.used(offset)

    def without(self, fold: int | None) -> Penalised:
        if self.by_gram:
            gram = np.sum([each for k, each in enumerate(self.grams) if k != fold], axis=0)
            if not gram[0, 0] or (fold is None and gram[-1, -1] * gram[0, 0] <= gram[0, -1] ** 2 * (1 + 1e-12)):
                raise LinealError(_CONSTANT)
            return PenalisedSquares(
                self.factors, gram[0, 0] / self.total * self.problem.n < len(self.factors), gram=gram
            )
        rows = np.delete(np.arange(len(self.weights)), [] if fold is None else self.folds[fold])
        wide, y = len(rows) < len(self.factors), self.response.y[rows]
        if not self.weights[rows].any() or (np.ptp(y) == 0 and (fold is None or y[0] in self.family.bounds)):
            raise LinealError(_CONSTANT)
        block = self.block[self.gaussian :].take(rows, axis=1)
        if self.gaussian:
            return PenalisedSquares(self.factors, wide, rows=(block, self.weights[rows]))
        return PenalisedLikelihood(
            self.factors, wide, block, y, self.weights[rows], self.offset[rows], self.family, self.link
        )

    def held_out(self, fold: int, path: Path) -> Array:
        """What the loss is computed from, linear in the path's coefficients: a row for each of its points."""
        if self.by_gram:
            return np.column_stack([path.coef, -np.ones(len(path.coef))])
        used = np.flatnonzero(path.coef.any(axis=0))
        return np.asarray(np.dot(path.coef[:, used], self.block[np.ix_(used, self.folds[fold])]))

    def loss(self, fold: int, held_out: Array) -> Array:
        """The fold's mean squared error or deviance at each λ."""
        if self.by_gram:
            return np.asarray(np.einsum("ij,ij->i", held_out @ self.grams[fold], held_out) / (self.sizes[fold] or 1))
        rows = self.folds[fold]
        if self.gaussian:
            totals = (held_out - self.block[-1, rows]) ** 2 @ self.weights[rows]
        else:
            mu = self.link.inverse(held_out + self.offset[rows])
            mu = mu.clip(_SUREST, 1 - _SUREST) if isinstance(self.family, Binomial) else mu
            totals = self.family.deviances(self.response.y[rows], mu) @ self.weights[rows]
        return np.asarray(totals / (self.sizes[fold] or 1))

    def unshifted(self, coef: Array) -> Array:
        slopes = coef[..., 1:]
        intercept = coef[..., 0] - slopes @ self.shift[1 : coef.shape[-1]] + (self.shift[-1] if self.gaussian else 0)
        return np.concatenate([intercept[..., None], slopes], axis=-1)
