"""A model's coefficients with their uncertainty, from which every Wald test and interval follows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, require_proportion
from lineal.models.core.information import Information
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array, column_norms, row_norms
from lineal.numerics.distributions.tails import t_critical, t_p_value
from lineal.numerics.linalg.triangular import independent_columns, invert_upper, triangular_factor

ESTIMABLE = 1e-8
_DEPENDENT = 1e-11  # A restriction this near the span of earlier ones, for its length, adds nothing.
_ZERO_ERROR = 1e-6  # A robust error that is this share of the model's own is only rounding.
_DIVERGING = 1e-7  # An estimate whose last step was this many of its errors has not stopped growing.
SINGULAR = 1e-7  # The least ratio of standard errors at which a covariance can be inverted.


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients and their covariance. A contrast is a row of weights on the coefficients.

    The covariance is kept as a root, for x'Vx from V itself loses all its digits on a column such as a timestamp.

    Attributes:
        names: The coefficients' names.
        coef: Their values, zero where aliased.
        root: A matrix with a row for each coefficient, whose product with its transpose is their covariance.
        degrees: The degrees of freedom: one number for every contrast (infinity for z tests), or a function that
            gives a number for each row of a matrix of contrasts.
        model_information: The model's own information. It is needed if a coefficient is aliased or `root` is robust.
        robust_method: How a robust covariance was made, in words. It is empty for the model's own.
        failure: Why the estimates are not at a finite optimum, in words. It is empty if they are.
        divergence: The direction in which the coefficients grow without end, if they do.
        model_sd: The root of the model's own dispersion, beside which a robust error can be judged to be zero.
        doubts: Warnings about the covariance.
        flat_root: Under divergence, the part of the model's own root along which the likelihood has become flat.
    """

    names: list[str]
    coef: Array
    root: Array
    degrees: float | Callable[[Array], Array]
    model_information: Information | None = None
    robust_method: str = ""
    failure: str = ""
    divergence: Array | None = None
    model_sd: float = 0.0
    doubts: tuple[str, ...] = ()
    flat_root: Array | None = None

    @property
    def is_robust(self) -> bool:
        return bool(self.robust_method)

    @property
    def converged(self) -> bool:
        return not self.failure

    @cached_property
    def information(self) -> Information:
        return self.model_information or Information.of_covariance_root(self.root)

    @property
    def aliased(self) -> Array:
        """Whether each coefficient is aliased."""
        if self.model_information is None:
            return np.zeros(len(self.coef), bool)
        return self.model_information.aliased

    @property
    def aliased_names(self) -> list[str]:
        return [self.names[j] for j in np.flatnonzero(self.aliased).tolist()]

    @property
    def rank(self) -> int:
        return len(self.coef) if self.model_information is None else self.model_information.rank

    @property
    def null_space(self) -> Array:
        """The changes of the coefficients that change no fitted value, in columns."""
        if self.model_information is None:
            return np.zeros((len(self.coef), 0))
        return self.model_information.null_space

    @property
    def common_df(self) -> float | None:
        """The degrees of freedom that every contrast has, or None if each has its own."""
        return None if callable(self.degrees) else self.degrees

    def df(self, contrasts: Array) -> Array:
        """Return the degrees of freedom of each contrast."""
        if not callable(self.degrees):
            return np.full(len(contrasts), self.degrees)
        df = np.full(len(contrasts), np.nan)
        defined = np.isfinite(contrasts).all(axis=1) & contrasts.any(axis=1)
        if defined.any():
            df[defined] = self.degrees(contrasts[defined])
        return df

    def estimable(self, contrasts: Array) -> Array:
        """Say whether each contrast is the same whichever coefficients are chosen to be aliased."""
        if self.rank == len(self.coef):
            return np.ones(len(contrasts), bool)
        lengths = row_norms(contrasts / self.information.scales)
        return row_norms(contrasts @ self.null_space) <= ESTIMABLE * lengths

    def combine(self, contrasts: Array) -> tuple[Array, Array]:
        """Return each contrast's estimate and standard error, which are NaN where it cannot be estimated."""
        known = np.where(self.estimable(contrasts), 1.0, np.nan)
        return self._vetted(lambda matrix: contrasts @ matrix, known)

    def _vetted(self, apply: Callable[[Array], Array], known: Array) -> tuple[Array, Array]:
        """Return the estimates and errors of the contrasts that a function applies to rows of coefficients.

        An estimate that diverges is infinite. It has no error, and nor has one whose robust variance is zero.
        """
        estimate = apply(self.coef) * known
        error = row_norms(apply(self.root)) * known
        if self.divergence is None and not self.is_robust:
            return estimate, error
        unscaled_error = row_norms(apply(self.information.inverse))
        error[self.is_zero(error, unscaled_error)] = np.nan
        if self.divergence is not None:
            if self.flat_root is not None:  # What is flat and does not drift could have any value.
                is_free = row_norms(apply(self.flat_root)) > unscaled_error / 2
                estimate[is_free] = np.nan
                error[is_free] = np.nan
            drift = apply(self.divergence) * known
            is_infinite = np.abs(drift) > _DIVERGING * unscaled_error
            estimate[is_infinite] = np.copysign(np.inf, drift[is_infinite])
            error[is_infinite] = np.nan
        return estimate, error

    def is_zero(self, error: Array, unscaled_error: Array) -> Array:
        """Say whether each robust error is nothing but rounding, given the model's own at a dispersion of 1."""
        return error < _ZERO_ERROR * self.model_sd * unscaled_error

    def coefficients(self) -> tuple[Array, Array]:
        """Return each coefficient and its standard error, which are NaN where it is aliased."""
        return self._vetted(np.asarray, np.where(self.aliased, np.nan, 1.0))

    def coefficient_columns(self, level: float) -> dict[str, Array]:
        """Return each coefficient's test and interval, with a column of df if those differ between contrasts."""
        estimate, error = self.coefficients()
        if self.common_df is not None:
            return wald_columns(estimate, error, self.common_df, level)
        return {**wald_columns(estimate, error, self._coefficient_df, level), "df": self._coefficient_df}

    @cached_property
    def _coefficient_df(self) -> Array:
        _, error = self.coefficients()
        return self.df(np.diag(np.where(np.isnan(error), 0.0, 1.0)))

    def joint(self, contrasts: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test that contrasts @ coef equals rhs, by Wald's method. Rows that others determine are left out."""
        contrasts, departures = self._orthonormal(contrasts, contrasts @ self.coef - rhs)
        count = len(contrasts)
        if not count:
            return JointTest(math.nan, 0, self.common_df or math.nan)
        spread = _product(contrasts, self.root)
        if not np.isfinite(spread).all():
            return JointTest(math.nan, count, math.nan if self.common_df is None else self.common_df)
        if not self.is_robust:  # The contrasts are uncorrelated already, and have one variance.
            with np.errstate(divide="ignore", invalid="ignore"):
                return self.referred(float(np.sum((departures / row_norms(spread)) ** 2)), contrasts)
        directions, errors, _ = np.linalg.svd(spread, full_matrices=False)
        if len(errors) < count or errors[-1] <= max(SINGULAR * errors[0], _ZERO_ERROR * self.model_sd):
            return self.referred(math.nan, contrasts)
        return self.referred(float(np.sum((departures @ directions / errors) ** 2)), contrasts)

    def referred(self, chi_squared: float, contrasts: Array) -> JointTest:
        """Refer a Wald statistic to its distribution. The contrasts are orthonormal under the model's covariance.

        Where each contrast has its own df, the F has the mean of the sum of their squared t statistics (Fai and
        Cornelius, 1996).
        """
        count = len(contrasts)
        if self.common_df is not None:
            return JointTest(chi_squared, count, self.common_df)
        df = self.df(contrasts)
        if np.allclose(df, df[0], rtol=1e-10) or df.min() <= 2:
            return JointTest(chi_squared, count, float(df.min()))
        mean = float(np.sum(1 / (1 - 2 / df)))
        return JointTest(chi_squared, count, 2 * mean / (mean - count))

    def _orthonormal(self, contrasts: Array, departures: Array) -> tuple[Array, Array]:
        """Restate a hypothesis by contrasts that are orthonormal under the model's own covariance."""
        metric = self.root if self.model_information is None else self.model_information.inverse
        directions = _product(contrasts, metric).T
        if not directions.size:
            return contrasts[:0], departures[:0]
        lengths = column_norms(directions)
        triangle = triangular_factor(directions)
        if (np.abs(triangle.diagonal()) > _DEPENDENT * lengths).all():
            change = invert_upper(triangle).T
            return change @ contrasts, change @ departures
        kept = independent_columns(directions, _DEPENDENT * lengths)
        basis, triangle = np.linalg.qr(directions[:, kept])
        change = invert_upper(triangle).T
        independent = change @ departures[kept]
        slack = 1e-6 * row_norms(contrasts @ self.root).min()
        if not np.allclose(independent @ basis.T @ directions, departures, rtol=1e-6, atol=slack):
            raise LinealError("The restrictions contradict each other. Leave out those that the others determine.")
        return change @ contrasts[kept], independent


def _product(contrasts: Array, matrix: Array) -> Array:
    """Multiply, skipping the coefficients that no contrast involves, which for a term of a wide model are most."""
    involved = contrasts.any(axis=0)
    return np.asarray(contrasts[:, involved] @ matrix[involved])


def wald_columns(estimate: Array, error: Array, df: Array | float, level: float) -> dict[str, Array]:
    """Return the usual columns of a table of estimates."""
    require_proportion("level", level)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimate / error
    margin = t_critical(level, df) * error
    return {
        "estimate": estimate,
        "std_error": error,
        "statistic": statistic,
        "p_value": t_p_value(statistic, df),
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }
