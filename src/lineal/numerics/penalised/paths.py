"""This module computes elastic-net paths on standardised columns.

It follows glmnet's conventions (Friedman, Hastie and Tibshirani, 2010). The penalty is λ Σ factor × (α |β| + ½ (1 − α)
β²), so α = 1 is the lasso and α = 0 is ridge regression.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import TINY, Array
from lineal.numerics.glm.families import Binomial, Family
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.triangular import semidefinite_root
from lineal.numerics.penalised import kernels

# These set the default grid of λ.
PATH_LENGTH = 100
_LEAST_GRID_ALPHA = 1e-3  # No finite λ makes a ridge's coefficients zero, so its grid is that of this α.
_LAMBDA_RATIO = 1e-4  # This is the last λ over the first.
_WIDE_LAMBDA_RATIO = 1e-2
_INFINITE_PENALTY = 1e30

# These say when a path on the default grid stops early.
_FEWEST_POINTS = 5
_LEAST_GAIN = 1e-5
_LEAST_GAIN_IN_FOUR_POINTS = 1e-4
_MOST_EXPLAINED = 0.999

# These govern the solution of one penalised least-squares problem.
_LEAST_RELATIVE_VARIANCE = 1e-12  # A column whose variance is under this share of its mean square is constant.
_LEAST_RELATIVE_SINGULAR_VALUE = 1e-7
_LEAST_PIVOT = 1e-13
_MOST_FACTORISED_COLUMNS = 300
_GRADIENT_TOLERANCE = 1e-11

# These govern Newton's method.
_MOST_NEWTON_STEPS = 500
_MOST_HALVINGS = 40
_STEP_TOLERANCE = 1e-6
_OBJECTIVE_ROUNDING = 1e-12
_WANTED_CONTRACTION = 6  # The Hessian is renewed unless each step is this many times shorter than the last.
_SEPARATED_VARIANCE = 1e-10


@dataclass(frozen=True)
class Path:
    """A path holds the solutions for a falling sequence of penalties.

    Attributes:
        lambdas: The penalties λ.
        coef: A row for each λ, with the intercept and then the slopes of the columns in their original units.
        explained: The share of the null deviance that is explained at each λ.
    """

    lambdas: Array
    coef: Array
    explained: Array

    def weights_at(self, lambdas: Array) -> Array:
        """Return a row of weights for each given λ, which interpolates linearly between the path's points."""
        points = np.arange(len(self.lambdas))
        positions = np.interp(-lambdas, -self.lambdas, points)  # Negation gives the rising order that this needs.
        distances = np.abs(positions[:, None] - points)
        return np.asarray(np.maximum(1 - distances, 0))


class PenalisedProblem(ABC):
    """This is a penalised regression problem on standardised columns.

    Attributes:
        factors: Each column's penalty factor, which multiplies λ. A column with the factor 0 is not penalised.
        wide: Whether the data has more columns than rows.
        centre: Each column's weighted mean.
        scale: Each column's standard deviation. It is infinite for a constant column, whose slope thus stays at zero.
    """

    centre: Array
    scale: Array

    def __init__(self, factors: Array, wide: bool) -> None:
        self.factors = factors
        self.wide = wide

    def _set_centre_and_scale(self, means: Array, mean_squares: Array) -> None:
        variances = mean_squares - means**2
        varies = variances > _LEAST_RELATIVE_VARIANCE * mean_squares
        self.centre = means
        self.scale = np.sqrt(np.where(varies, variances, np.inf))

    @abstractmethod
    def null_gradient(self) -> Array:
        """Return the log-likelihood's gradient for each column, when only the unpenalised columns are fitted."""

    @abstractmethod
    def solve(self, alpha: float, lambdas: Array, stop_early: bool) -> tuple[Array, Array]:
        """Return the intercept and standardised slopes, and the share of deviance explained, at each λ reached."""

    def path(self, alpha: float, lambdas: Array | None) -> Path:
        """Return the solutions at the given λ.

        By default the path starts at the λ that just keeps every penalised column out, and ends when the fit stops
        improving.
        """
        if lambdas is not None:
            coef, explained = self.solve(alpha, lambdas, stop_early=False)
            self._unstandardise(coef)
            return Path(lambdas[: len(coef)], coef, explained)

        penalised = self.factors > 0
        steepest = np.abs(self.null_gradient()[penalised] / self.factors[penalised]).max()
        lambda_max = steepest / max(alpha, _LEAST_GRID_ALPHA)
        ratio = _WIDE_LAMBDA_RATIO if self.wide else _LAMBDA_RATIO
        grid = max(lambda_max, TINY) * np.geomspace(1, ratio, PATH_LENGTH)
        # The first point is the null model, even for a ridge.
        solved_at = np.append(_INFINITE_PENALTY * max(lambda_max, 1), grid[1:])
        coef, explained = self.solve(alpha, solved_at, stop_early=True)
        self._unstandardise(coef)
        first_slopes = coef[0, 1:]
        first_slopes[penalised] = 0
        return Path(grid[: len(coef)], coef, explained)

    def _unstandardise(self, coef: Array) -> None:
        """Convert rows of coefficients, in place, to the columns' original units."""
        coef[:, 1:] /= self.scale
        coef[:, 0] -= np.dot(coef[:, 1:], self.centre)


def _weighted_moments(block: Array, shares: Array) -> tuple[Array, Array]:
    """Return the mean and the mean square of each row of a block, under weights that sum to 1."""
    return np.dot(block, shares), np.einsum("ij,ij,j->i", block, block, shares)


def _minimise_quadratic(
    columns: Array, linear: Array, l1: Array, l2: Array, lambdas: Array, start: Array, response_scale: float
) -> Array:
    """Solve the problem that `kernels` describes by the method that suits it, and return a row for each λ."""
    if l2.all() and not l1.any():
        return _ridge_path(columns, linear, l2, lambdas)
    tolerance = _GRADIENT_TOLERANCE * response_scale
    if l2.any() and len(columns) > _MOST_FACTORISED_COLUMNS:
        return kernels.coordinate_descent(columns, linear, l1, l2, lambdas, start.copy(), tolerance)
    return kernels.active_set(columns, linear, l1, l2, lambdas, start.copy(), tolerance)


def _ridge_path(columns: Array, linear: Array, l2: Array, lambdas: Array) -> Array:
    """Solve a pure ridge problem at every λ, from one singular value decomposition."""
    root_l2 = np.sqrt(l2)
    basis, singular_values, _ = np.linalg.svd(columns / root_l2[:, None], full_matrices=False)
    rotated = np.dot(linear / root_l2, basis)
    rotated[singular_values <= _LEAST_RELATIVE_SINGULAR_VALUE * singular_values[0]] = 0
    shrunk = rotated / (singular_values**2 + lambdas[:, None] + TINY)
    return np.asarray(np.dot(shrunk, basis.T) / root_l2)


def _root_columns(gram: Array) -> Array:
    """Return A' for a matrix A with A'A = gram, which is the form that the kernels take."""
    return np.ascontiguousarray(semidefinite_root(gram, _LEAST_PIVOT).T)


class PenalisedSquares(PenalisedProblem):
    """This is penalised least squares.

    The data is given in one of two ways. `gram` is the Gram matrix of [1 X y]. For wide data, `rows` holds the
    transpose of [X y], which is overwritten, and the weights.

    Attributes:
        columns: A matrix A' such that A'A is the predictors' correlation matrix.
        linear: The predictors' correlations with the response.
        response_mean: The response's weighted mean.
        response_sd: The response's standard deviation, or 1 if it is constant.
    """

    def __init__(
        self, factors: Array, wide: bool, *, gram: Array | None = None, rows: tuple[Array, Array] | None = None
    ) -> None:
        super().__init__(factors, wide)
        if gram is not None:
            mean_products = gram / gram[0, 0]
            self._set_centre_and_scale(mean_products[0, 1:], mean_products.diagonal()[1:])
            covariances = mean_products[1:, 1:] - np.outer(self.centre, self.centre)
            correlations = covariances / self.scale / self.scale[:, None]
            self.columns = _root_columns(correlations[:-1, :-1])
            self.linear = correlations[-1, :-1].copy()
        else:
            assert rows is not None
            block, weights = rows
            shares = weights / weights.sum()
            self._set_centre_and_scale(*_weighted_moments(block, shares))
            block -= self.centre[:, None]
            block *= np.sqrt(shares)
            block /= self.scale[:, None]
            self.columns = block[:-1]
            self.linear = np.dot(block[:-1], block[-1])
        # The response is standardised too, which makes the ridge part of the penalty λ (1 − α) / sd(y).
        self.response_mean = self.centre[-1]
        self.response_sd = float(np.nan_to_num(self.scale[-1], posinf=1))
        self.centre = self.centre[:-1]
        self.scale = self.scale[:-1]

    def null_gradient(self) -> Array:
        free = self.factors == 0
        free_gram = self.columns[free] @ self.columns[free].T
        free_coef = np.linalg.lstsq(free_gram, self.linear[free])[0]
        fitted = free_coef @ self.columns[free]
        return np.asarray((self.linear - np.dot(self.columns, fitted)) * self.response_sd)

    def solve(self, alpha: float, lambdas: Array, stop_early: bool) -> tuple[Array, Array]:
        l1 = alpha * self.factors
        l2 = (1 - alpha) * self.factors
        start = np.zeros(len(l1))
        beta = _minimise_quadratic(self.columns, self.linear, l1, l2, lambdas / self.response_sd, start, 1)

        # For a response with variance 1, R² = 2 c'β − ‖Aβ‖².
        used = np.flatnonzero(beta.any(axis=0))
        fitted_squares = (np.dot(beta[:, used], self.columns[used]) ** 2).sum(axis=1)
        explained = 2 * np.dot(beta[:, used], self.linear[used]) - fitted_squares

        n_points = len(lambdas)
        if stop_early:
            gains = np.diff(explained, prepend=0)
            may_stop = (gains < _LEAST_GAIN * explained) | (explained > _MOST_EXPLAINED)
            may_stop[: _FEWEST_POINTS - 1] = False
            if may_stop.any():
                n_points = int(may_stop.argmax()) + 1
        intercepts = np.full(n_points, self.response_mean)
        slopes = beta[:n_points] * self.response_sd
        return np.column_stack([intercepts, slopes]), explained[:n_points]


class PenalisedLikelihood(PenalisedProblem):
    """This is a penalised generalised linear model with a canonical link, which is solved by proximal Newton steps.

    The Hessian is renewed only when convergence slows.

    Attributes:
        block: The transpose of [1 X]. The array that is passed in is standardised in place.
        shares: The weights, scaled to sum to 1.
        hessian_root: A matrix A' such that A'A is the latest Hessian, or None before the first is computed.
        response_scale: The family's standard deviation at the mean response, to which tolerances are relative.
        null_deviance: The mean deviance of the model with only an intercept.
        null_coef: The coefficients of the model with only the unpenalised columns.
    """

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
        self.y = y
        self.shares = weights / weights.sum()
        self.offset = offset
        self.family = family
        self.link = link

        predictors = block[1:]
        self._set_centre_and_scale(*_weighted_moments(predictors, self.shares))
        predictors -= self.centre[:, None]
        predictors /= self.scale[:, None]
        self.block = block
        self.hessian_root: Array | None = None

        mean_response = self.shares @ y
        self.response_scale = float(np.sqrt(family.variance(np.array(mean_response))))
        start = np.zeros(len(block))
        start[0] = link.forward(mean_response) - np.log(self.shares @ np.exp(offset))
        every_slope_penalised = np.append(0, np.ones(len(factors)))
        _, self.null_deviance = self._newton(start, every_slope_penalised, alpha=1, penalty=_INFINITE_PENALTY)
        self.null_coef, _ = self._newton(start, np.append(0, factors), alpha=1, penalty=_INFINITE_PENALTY)

    @property
    def separated(self) -> bool:
        """Say whether the unpenalised columns alone drive some fitted means to the edge of their range."""
        variances = self.family.variance(self._means(self.null_coef))
        return bool((variances[self.shares > 0] < _SEPARATED_VARIANCE).any())

    def _means(self, beta: Array) -> Array:
        return np.asarray(self.link.inverse(np.dot(beta, self.block) + self.offset))

    def _mean_deviance(self, mu: Array) -> float:
        return float(np.dot(self.shares, self.family.deviances(self.y, mu)))

    def _hessian_root_at(self, mu: Array) -> Array:
        weighted: Array = self.block * np.sqrt(self.shares * self.family.variance(mu))
        if self.wide:
            return weighted
        return _root_columns(np.dot(weighted, weighted.T))

    def null_gradient(self) -> Array:
        residuals = self.y - self._means(self.null_coef)
        return np.asarray(np.dot(self.block[1:], self.shares * residuals))

    def _newton(self, beta: Array, factors: Array, alpha: float, penalty: float) -> tuple[Array, float]:
        """Return the coefficients and the mean deviance at one λ, starting from `beta`.

        `factors` includes the intercept's. This raises ArithmeticError if the steps do not converge.
        """
        l1 = alpha * factors
        l2 = (1 - alpha) * factors

        def objective(coef: Array, deviance: float) -> float:
            return deviance / 2 + penalty * float(l1 @ np.abs(coef) + l2 @ coef**2 / 2)

        mu = self._means(beta)
        deviance = self._mean_deviance(mu)
        previous_length = np.inf
        renew_hessian = False
        for _ in range(_MOST_NEWTON_STEPS):
            if renew_hessian or self.hessian_root is None:
                self.hessian_root = self._hessian_root_at(mu)
            root = self.hessian_root

            # Minimise the penalised quadratic approximation about beta.
            gradient = np.dot(self.block, self.shares * (self.y - mu))
            linear = gradient + np.dot(root, np.dot(beta, root))
            target = _minimise_quadratic(root, linear, l1, l2, np.array([penalty]), beta, self.response_scale)[0]
            step = target - beta
            length = float(np.linalg.norm(np.dot(step, root))) / self.response_scale
            if length < _STEP_TOLERANCE:
                # So short a step changes the deviance by its first-order term.
                return beta + step, deviance - 2 * float(gradient @ step)
            renew_hessian = length > previous_length / _WANTED_CONTRACTION
            previous_length = length

            # Halve the step until the objective does not rise.
            current = objective(beta, deviance)
            for _ in range(_MOST_HALVINGS):
                mu = self._means(beta + step)
                deviance = self._mean_deviance(mu)
                if objective(beta + step, deviance) <= current + _OBJECTIVE_ROUNDING * abs(current):
                    break
                step = step / 2
                renew_hessian = True
            beta = beta + step
        raise ArithmeticError

    def solve(self, alpha: float, lambdas: Array, stop_early: bool) -> tuple[Array, Array]:
        factors = np.append(0, self.factors)  # The intercept is not penalised.
        path: list[Array] = []
        explained: list[float] = []
        for penalty in lambdas.tolist():
            latest = path[-1] if path else self.null_coef
            guess = latest
            if stop_early and len(path) > 3:
                # On the default, even grid the path is smooth between kinks, so the last three points predict the next.
                guess = 3 * (path[-1] - path[-2]) + path[-3]
            keeps_sign = guess * latest > 0
            beta, deviance = self._newton(np.where(keeps_sign, guess, 0), factors, alpha, penalty)
            path.append(beta)
            explained.append(1 - deviance / self.null_deviance)
            if stop_early and self._has_levelled_off(explained):
                break
        return np.array(path), np.array(explained)

    def _has_levelled_off(self, explained: list[float]) -> bool:
        """Say whether the share of deviance explained has stopped rising, by the rule for this family."""
        if len(explained) < _FEWEST_POINTS:
            return False
        if explained[-1] > _MOST_EXPLAINED:
            return True
        if isinstance(self.family, Binomial):
            return explained[-1] - explained[-2] < _LEAST_GAIN
        return explained[-1] - explained[-5] < _LEAST_GAIN_IN_FOUR_POINTS * explained[-1]
