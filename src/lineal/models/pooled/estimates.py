"""The coefficients of several imputations as one set, with tests that allow for what is missing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.errors import LinealError, listing
from lineal.models.core.estimates import Estimates
from lineal.models.core.information import Information
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.distributions.pooling import Pooled, joint_df
from lineal.numerics.linalg.triangular import invert_upper, triangular_factor

_SINGULAR = 1e-7  # The least ratio of standard errors at which a covariance can be inverted.


@dataclass(frozen=True, eq=False)
class RubinsRules:
    """The variances of any contrasts. Called on them, it gives their degrees of freedom.

    Attributes:
        parts: Each imputation's estimates.
        within: A root of the mean of their covariances.
        between: A root of the covariance of their coefficients, times 1 + 1/m.
        df_rows: The rows less the coefficients. As in mice, these stand for the df of a model that has z tests.
    """

    parts: Sequence[Estimates]
    within: Array
    between: Array
    df_rows: float

    def pooled(self, contrasts: Array) -> Pooled:
        """Pool the variances of each contrast. The estimates, which no df depends on, are left at zero."""
        variances = (row_norms(contrasts @ root) ** 2 for root in (self.within, self.between))
        complete_df = self.finite(np.mean([part.df(contrasts) for part in self.parts], axis=0))
        return Pooled(np.zeros(len(contrasts)), next(variances), next(variances), complete_df, len(self.parts))

    def finite(self, df: Array | float) -> Array:
        return np.where(np.isinf(df), self.df_rows, df)

    def __call__(self, contrasts: Array) -> Array:
        return self.pooled(contrasts).df


class PooledEstimates(Estimates):
    """`root` is that of the total covariance, within and between the imputations."""

    degrees: RubinsRules

    def fmi(self) -> Array:
        """Return each coefficient's fraction of missing information."""
        _, errors = self.coefficients()
        known = ~np.isnan(errors)
        fmi = np.full(len(errors), np.nan)
        if known.any():
            fmi[known] = self.degrees.pooled(np.eye(len(errors))[known]).fmi
        return fmi

    def _vetted(self, apply: Callable[[Array], Array], known: Array) -> tuple[Array, Array]:
        """A contrast has no error if its robust variance is zero in any imputation."""
        estimate = apply(self.coef) * known
        error = row_norms(apply(self.root)) * known
        for part in self.degrees.parts if self.is_robust else ():
            error[np.isnan(part._vetted(apply, known)[1])] = np.nan
        return estimate, error

    def joint(self, contrasts: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test by D1 (Li, Raghunathan and Rubin, 1991).

        A few imputations cannot estimate a whole covariance matrix. So the covariance between them is taken to be in
        proportion to that within, which is inflated by the mean relative increase in variance.
        """
        rules = self.degrees
        contrasts, departures = self._orthonormal(contrasts, contrasts @ self.coef - rhs)
        count = len(contrasts)
        if not count or not np.isfinite(rules.within).all():
            return JointTest(math.nan, count, math.nan)
        multiplier, complete_df = np.mean([_reference(part, contrasts) for part in rules.parts], axis=0).tolist()
        directions, errors, _ = np.linalg.svd(contrasts @ rules.within, full_matrices=False)
        if math.isnan(multiplier) or errors[-1] <= _SINGULAR * errors[0]:
            return JointTest(math.nan, count, math.nan)
        whitener = (directions / errors).T
        increase = float(np.sum((whitener @ contrasts @ rules.between) ** 2)) / count
        chi_squared = multiplier * float(np.sum((whitener @ departures) ** 2)) / (1 + increase)
        df = joint_df(increase, count, len(rules.parts), float(rules.finite(complete_df)))
        return JointTest(chi_squared, count, df)


def _reference(part: Estimates, contrasts: Array) -> tuple[float, float]:
    """Return what one imputation's own test multiplies Wald's statistic by, as Kenward-Roger's does, and its df."""
    if part.common_df is not None and not part.is_robust:
        return 1.0, part.common_df
    spread = contrasts @ part.root
    # Departures of spread @ u, for a unit vector u among the spread's rows, have a Wald statistic of exactly 1.
    departures = spread @ spread[0] / (np.linalg.norm(spread[0]) or math.nan)
    if not np.isfinite(departures).all():
        return math.nan, math.nan
    test = part.joint(contrasts, contrasts @ part.coef - departures)
    return test.chi_squared, test.df_residual


def pooled_estimates(parts: Sequence[Estimates], n: int) -> PooledEstimates:
    """Pool the estimates of imputations that have `n` rows each."""
    _require_poolable(parts)
    m = len(parts)
    first = parts[0]
    coefs = np.column_stack([part.coef for part in parts])
    coef = first.coef + (coefs - first.coef[:, None]).mean(axis=1)  # Coefficients that all agree stay exact.
    between = (coefs - coef[:, None]) * math.sqrt((1 + 1 / m) / (m - 1))
    within = _mean_root([part.root.T for part in parts]).T
    root = triangular_factor(np.hstack([within, between]).T).T
    failed = [number for number, part in enumerate(parts, start=1) if part.failure]
    failure = ""
    if failed:
        failure = f"The fit failed in {len(failed)} of the {m} imputations. {parts[failed[0] - 1].failure}"
    return PooledEstimates(
        names=first.names,
        coef=coef,
        root=root,
        degrees=RubinsRules(parts, within, between, max(n - first.rank, 1)),
        model_information=_mean_information(parts),
        robust_method=_common_method([part.robust_method for part in parts]),
        failure=failure,
    )


def _mean_root(roots: Sequence[Array]) -> Array:
    """Return the triangular R for which R'R is the mean of the roots' own cross-products."""
    return triangular_factor(np.vstack(roots)) / math.sqrt(len(roots))


def _mean_information(parts: Sequence[Estimates]) -> Information | None:
    """Average the information, so that the hypothesis of each term is the same in every imputation."""
    first = parts[0]
    if not first.rank or not all(np.isfinite(part.information.root).all() for part in parts):
        return first.model_information
    kept = first.information.kept
    order = np.concatenate([kept, np.flatnonzero(first.aliased)])
    triangle = _mean_root([part.information.root[:, order] for part in parts])[: len(kept)]
    root = np.zeros((len(kept), len(order)))
    root[:, order] = triangle
    inverse = np.zeros((len(order), len(kept)))
    inverse[kept] = invert_upper(root[:, kept])
    return Information(root, inverse, kept, np.mean([part.information.floors for part in parts], axis=0))


def _common_method(methods: Sequence[str]) -> str:
    """Leave out any details, such as a chosen lag, in which the imputations differ."""
    return methods[0] if len(set(methods)) == 1 else methods[0].partition(" (")[0]


def _require_poolable(parts: Sequence[Estimates]) -> None:
    """Refuse coefficients that do not mean the same in every imputation, or that are infinite in any."""
    first = parts[0]
    remedy = "A rare level is absent from some imputations. Merge it with another, or drop the term."
    for number, part in enumerate(parts, start=1):
        if part.divergence is not None:
            raise LinealError(f"Imputation {number} has infinite estimates, which cannot be pooled. {part.failure}")
        if part.names != first.names:
            names = sorted(set(part.names) ^ set(first.names))
            raise LinealError(f"Only some imputations have {listing(names, 4)}, so the fits cannot be pooled. {remedy}")
        names = [part.names[j] for j in np.flatnonzero(part.aliased != first.aliased)]
        if not names and part.aliased.any() and not part.estimable(first.information.root).all():
            names = part.aliased_names
        if names:
            raise LinealError(
                f"{listing(names, 4)} cannot be estimated alike in every imputation, and so cannot be pooled. {remedy}"
            )
