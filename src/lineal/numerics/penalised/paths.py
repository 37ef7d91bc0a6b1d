"""Elastic-net paths on standardised columns, under glmnet's conventions (Friedman, Hastie and Tibshirani, 2010)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.triangular import semidefinite_root
from lineal.numerics.penalised import kernels as penalised_kernels

PATH_LENGTH = 100
_MOST_FACTORISED = 300
_NO_PENALTY_LEFT = 1e30
_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Path:
    """`coef` has a row for each λ: the intercept, then the slopes of the columns as given."""

    lambdas: Array
    coef: Array
    explained: Array

    def weights_at(self, lambdas: Array) -> Array:
        """Rows that interpolate between the path's points."""
        place = np.interp(-lambdas, -self.lambdas, np.arange(len(self.lambdas)))
        return np.asarray(np.maximum(1 - np.abs(place[:, None] - np.arange(len(self.lambdas))), 0))


class Penalised(ABC):
    """`factors` are each column's share of the penalty. A constant column has `scale` infinity, and stays at zero."""

    centre: Array
    scale: Array

    def __init__(self, factors: Array, wide: bool) -> None:
        self.factors, self.wide = factors, wide

    def standardise(self, means: Array, squares: Array) -> None:
        variances = squares - means**2
        self.centre, self.scale = means, np.sqrt(np.where(variances > 1e-12 * squares, variances, np.inf))

    @abstractmethod
    def null_gradient(self) -> Array:
        """Of each column, once the unpenalised ones are fitted."""

    @abstractmethod
    def solve(self, alpha: float, lambdas: Array, stop_early: bool) -> tuple[Array, Array]:
        """The intercept and standardised slopes, and the share of deviance explained, at each λ reached."""

    def path(self, alpha: float, lambdas: Array | None) -> Path:
        """By default from the λ that keeps every penalised column out, until the fit stops improving."""
        grid = targets = lambdas
        if grid is None or targets is None:
            penalised = self.factors > 0
            top = np.abs(self.null_gradient()[penalised] / self.factors[penalised]).max() / max(alpha, 1e-3)
            grid = max(top, 1e-300) * np.geomspace(1, 1e-2 if self.wide else 1e-4, PATH_LENGTH)
            targets = np.append(_NO_PENALTY_LEFT * max(top, 1), grid[1:])
        coef, explained = self.solve(alpha, targets, lambdas is None)
        coef[:, 1:] /= self.scale
        coef[:, 0] -= np.dot(coef[:, 1:], self.centre)
        if lambdas is None:
            coef[0, 1:][self.factors > 0] = 0
        return Path(grid[: len(coef)], coef, explained)


def _minimise(columns: Array, linear: Array, l1: Array, l2: Array, lambdas: Array, start: Array, size: float) -> Array:
    if l2.all() and not l1.any():  # Ridge alone: one decomposition solves every λ.
        basis, singular, _ = np.linalg.svd(columns / np.sqrt(l2)[:, None], full_matrices=False)
        turned = np.dot(linear / np.sqrt(l2), basis) * (singular > 1e-7 * singular[0])
        return np.asarray(np.dot(turned / (singular**2 + lambdas[:, None] + 1e-300), basis.T) / np.sqrt(l2))
    many = l2.any() and len(columns) > _MOST_FACTORISED
    kernel = penalised_kernels.coordinate_descent if many else penalised_kernels.active_set
    path: Array = kernel(columns, linear, l1, l2, lambdas, start.copy(), _TOLERANCE * size)
    return path


def _root_columns(gram: Array) -> Array:
    return np.ascontiguousarray(semidefinite_root(gram, 1e-13).T)


class PenalisedSquares(Penalised):
    """From the Gram matrix of [1 X y], or for wide data from the rows of [X y], given as `columns` with weights."""

    def __init__(
        self, factors: Array, wide: bool, *, gram: Array | None = None, rows: tuple[Array, Array] | None = None
    ) -> None:
        super().__init__(factors, wide)
        if gram is not None:
            gram = gram / gram[0, 0]
            self.standardise(gram[0, 1:], gram.diagonal()[1:])
            unit = (gram[1:, 1:] - np.outer(self.centre, self.centre)) / self.scale / self.scale[:, None]
            self.columns, self.linear = _root_columns(unit[:-1, :-1]), unit[-1, :-1].copy()
        else:
            assert rows is not None
            block, shares = rows[0], rows[1] / rows[1].sum()
            self.standardise(np.dot(block, shares), np.einsum("ij,ij,j->i", block, block, shares))
            block -= self.centre[:, None]
            block *= np.sqrt(shares)
            block /= self.scale[:, None]
            self.columns, self.linear = block[:-1], np.dot(block[:-1], block[-1])
        # The response is standardised too, which makes the ridge part of the penalty λ (1 − α) / sd(y).
        self.level, self.spread = self.centre[-1], float(np.nan_to_num(self.scale[-1], posinf=1))
        self.centre, self.scale = self.centre[:-1], self.scale[:-1]

    def null_gradient(self) -> Array:
        free = self.factors == 0
        fitted = np.linalg.lstsq(self.columns[free] @ self.columns[free].T, self.linear[free])[0] @ self.columns[free]
        return np.asarray((self.linear - np.dot(self.columns, fitted)) * self.spread)

    def solve(self, alpha: float, lambdas: Array, stop_early: bool) -> tuple[Array, Array]:
        l1, l2 = alpha * self.factors, (1 - alpha) * self.factors
        beta = _minimise(self.columns, self.linear, l1, l2, lambdas / self.spread, np.zeros(len(l1)), 1)
        used = np.flatnonzero(beta.any(axis=0))
        explained = 2 * np.dot(beta[:, used], self.linear[used]) - (np.dot(beta[:, used], self.columns[used]) ** 2).sum(
            axis=1
        )
        done = (np.diff(explained, prepend=0) < 1e-5 * explained) | (explained > 0.999)
        count = 5 + int(done[4:].argmax()) if stop_early and done[4:].any() else len(lambdas)
        return np.column_stack([np.full(count, self.level), beta[:count] * self.spread]), explained[:count]


class PenalisedLikelihood(Penalised):
    """Proximal Newton steps under a canonical link. The Hessian is renewed only when convergence slows."""

    def __init__(
        self,
        factors: Array,
        wide: bool,
        block: Array,
        y: Array,
        weights: Array,
        offset: Array,
        family: Family,
        link: Link,
    ) -> None:
        super().__init__(factors, wide)
        self.y, self.shares, self.offset, self.family, self.link = y, weights / weights.sum(), offset, family, link
        self.standardise(np.dot(block[1:], self.shares), np.einsum("ij,ij,j->i", block[1:], block[1:], self.shares))
        block[1:] -= self.centre[:, None]
        block[1:] /= self.scale[:, None]
        self.block, self.hessian_root = block, np.zeros((0, 0))
        self.size = float(np.sqrt(family.variance(np.array(self.shares @ y))))
        start = np.zeros(len(block))
        start[0] = link.forward(self.shares @ y) - np.log(self.shares @ np.exp(offset))
        self.null_deviance = self._newton(start, np.append(0, np.ones(len(factors))), 1, _NO_PENALTY_LEFT)[1]
        self.null = self._newton(start, np.append(0, factors), 1, _NO_PENALTY_LEFT)[0]

    @property
    def separated(self) -> bool:
        """Whether the unpenalised columns alone drive some fitted means to the edge of their range."""
        return bool((self.family.variance(self._means(self.null))[self.shares > 0] < 1e-10).any())

    def _means(self, beta: Array) -> Array:
        return np.asarray(self.link.inverse(np.dot(beta, self.block) + self.offset))

    def _deviance(self, mu: Array) -> float:
        return float(np.dot(self.shares, self.family.deviances(self.y, mu)))

    def null_gradient(self) -> Array:
        return np.asarray(np.dot(self.block[1:], self.shares * (self.y - self._means(self.null))))

    def _newton(self, beta: Array, factors: Array, alpha: float, penalty: float) -> tuple[Array, float]:
        l1, l2, before, renew = alpha * factors, (1 - alpha) * factors, np.inf, not self.hessian_root.size

        def objective(at: Array, deviance: float) -> float:
            return deviance / 2 + penalty * float(l1 @ np.abs(at) + l2 @ at**2 / 2)

        mu = self._means(beta)
        deviance = self._deviance(mu)
        for _ in range(500):
            if renew:
                rooted = self.block * np.sqrt(self.shares * self.family.variance(mu))
                self.hessian_root = rooted if self.wide else _root_columns(np.dot(rooted, rooted.T))
            root, gradient = self.hessian_root, np.dot(self.block, self.shares * (self.y - mu))
            linear = gradient + np.dot(root, np.dot(beta, root))
            step = _minimise(root, linear, l1, l2, np.array([penalty]), beta, self.size)[0] - beta
            length = float(np.linalg.norm(np.dot(step, root))) / self.size
            if length < 1e-6:
                return beta + step, deviance - 2 * float(gradient @ step)
            renew, before, current = length > before / 6, length, objective(beta, deviance)
            for _ in range(40):
                mu = self._means(beta + step)
                deviance = self._deviance(mu)
                if objective(beta + step, deviance) <= current + 1e-12 * abs(current):
                    break
                step, renew = step / 2, True
            beta = beta + step
        raise ArithmeticError

    def solve(self, alpha: float, lambdas: Array, stop_early: bool) -> tuple[Array, Array]:
        factors, path = np.append(0, self.factors), [self.null] * 3
        explained: list[float] = []
        for penalty in lambdas.tolist():
            # On an even grid the path is smooth between kinks, so the last three points predict the next.
            guess = 3 * (path[-1] - path[-2]) + path[-3] if stop_early and len(explained) > 3 else path[-1]
            beta, deviance = self._newton(np.where(guess * path[-1] > 0, guess, 0), factors, alpha, penalty)
            path.append(beta)
            explained.append(1 - deviance / self.null_deviance)
            if stop_early and len(explained) >= 5:
                binary = isinstance(self.family, Binomial)
                flat = (
                    explained[-1] - explained[-2] < 1e-5
                    if binary
                    else explained[-1] - explained[-5] < 1e-4 * explained[-1]
                )
                if flat or explained[-1] > 0.999:
                    break
        return np.array(path[3:]), np.array(explained)
