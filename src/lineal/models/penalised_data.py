"""A problem's rows as an elastic net needs them: whole, without each fold, and that fold's loss."""

from functools import cached_property

import numpy as np

from lineal.errors import LinealError
from lineal.models.glm_response import response_for
from lineal.models.lm import with_responses
from lineal.models.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.cross_products import cross_products
from lineal.numerics.families import Binomial, Family, Gaussian
from lineal.numerics.implicit import ImplicitMatrix
from lineal.numerics.links import Link
from lineal.numerics.parallel import in_parallel
from lineal.numerics.penalised import Path, Penalised, PenalisedLikelihood, PenalisedSquares
from lineal.numerics.summary import choose_shift

_MOST_CELLS = 1_000_000_000
_SUREST = 1e-5  # A held-out probability is kept this far from 0 and 1, as in glmnet.


class PenalisedData:
    """Paths are on shifted columns. A tall Gaussian problem needs only each fold's cross-products."""

    def __init__(self, problem: Problem, family: Family, link: Link, factors: Array, folds: list[Array]) -> None:
        self.problem, self.family, self.link, self.factors, self.folds = problem, family, link, factors, folds
        self.response, self.gaussian = response_for(problem, family), isinstance(family, Gaussian)
        self.weights = np.ones(problem.model.n_rows) if self.response.weights is None else self.response.weights
        self.matrix = with_responses(problem) if self.gaussian else problem.matrix
        self.by_gram = self.gaussian and len(factors) < min(problem.n, 5000) and len(folds) * len(factors) ** 2 < 1e8
        if not self.by_gram and self.matrix.width * self.matrix.n_rows > _MOST_CELLS:
            raise LinealError(
                f"This fit holds its design in memory, up to {_MOST_CELLS:,} cells. Use fewer rows or columns."
            )
        if self.by_gram:
            self.shift = choose_shift(self.matrix, self.response.weights)
            self.grams = list(in_parallel(self._gram, folds or [np.arange(self.matrix.n_rows)]))
        else:
            self.block = self.matrix.block(slice(None))
            self.shift = np.append(0, self.block[1:] @ self.weights / self.weights.sum())
            self.block -= self.shift[:, None]

    def _gram(self, rows: Array) -> Array:
        part = ImplicitMatrix(self.matrix.parts, len(rows), np.asarray(self.matrix.source(rows)))
        return cross_products(part, self.shift, None if self.response.weights is None else self.weights[rows])

    @cached_property
    def offset(self) -> Array:
        offset = self.problem.offset
        return np.zeros(len(self.weights)) if offset is None else self.problem.model.used(offset)

    def without(self, fold: int | None) -> Penalised:
        rows = np.delete(np.arange(len(self.weights)), [] if fold is None else self.folds[fold])
        wide, y = len(rows) < len(self.factors), self.response.y[rows]
        if not self.weights[rows].any() or (np.ptp(y) == 0 and (fold is None or y[0] in self.family.bounds)):
            raise LinealError(
                "The response is constant, or becomes so when a fold is held out. Use more rows, or other folds."
            )
        if self.by_gram:
            return PenalisedSquares(
                self.factors, wide, gram=np.sum([g for k, g in enumerate(self.grams) if k != fold], axis=0)
            )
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
        rows = self.folds[fold]
        if self.by_gram:
            totals = np.einsum("ij,ij->i", held_out @ self.grams[fold], held_out)
        elif self.gaussian:
            totals = (held_out - self.block[-1, rows]) ** 2 @ self.weights[rows]
        else:
            mu = self.link.inverse(held_out + self.offset[rows])
            mu = mu.clip(_SUREST, 1 - _SUREST) if isinstance(self.family, Binomial) else mu
            totals = self.family.deviances(self.response.y[rows], mu) @ self.weights[rows]
        return np.asarray(totals / (self.weights[rows].sum() or 1))

    def unshifted(self, coef: Array) -> Array:
        slopes = coef[..., 1:]
        intercept = coef[..., 0] - slopes @ self.shift[1 : coef.shape[-1]] + (self.shift[-1] if self.gaussian else 0)
        return np.concatenate([intercept[..., None], slopes], axis=-1)
