"""The coefficients of a linear mixed model, whose tests allow for the uncertainty of its variances."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from lineal.models.core.estimates import Estimates
from lineal.models.core.information import Information
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.satterthwaite import contrast_df
from lineal.numerics.mixed.deviance import Deviance
from lineal.numerics.mixed.optimiser import Optimum
from lineal.numerics.mixed.small_sample import kenward_roger_reference, satterthwaite_errors
from lineal.numerics.runtime.parallel import one_blas_thread

DfMethod: TypeAlias = Literal["satterthwaite", "kenward-roger"]


class SatterthwaiteDf:
    """The df of any contrasts. The Hessian is taken only when they are first asked for."""

    def __init__(self, optimum: Optimum[Deviance], information: Information) -> None:
        self._optimum = optimum
        self._inverse = information.inverse
        self._errors: Array | None = None

    def __call__(self, contrasts: Array) -> Array:
        return contrast_df(self._known_errors(), contrasts @ self._inverse)

    def _known_errors(self) -> Array:
        if self._errors is None:
            with one_blas_thread:
                self._errors = satterthwaite_errors(self._optimum)
        return self._errors

    def __getstate__(self) -> dict[str, Array]:
        """A copy that is sent to another process needs the errors, and none of the rows."""
        return {"_inverse": self._inverse, "_errors": self._known_errors()}


@dataclass(frozen=True, eq=False)
class KenwardRogerDf:
    """The df of any contrasts, from the `errors` of the covariance in the coordinates that `inverse` leads to."""

    errors: Array
    inverse: Array

    def __call__(self, contrasts: Array) -> Array:
        return contrast_df(self.errors, contrasts @ self.inverse)


class KenwardRogerEstimates(Estimates):
    """`root` is that of the adjusted covariance."""

    def joint(self, contrasts: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test by Kenward and Roger's scaled F."""
        assert isinstance(self.degrees, KenwardRogerDf)
        contrasts, departures = self._orthonormal(contrasts, contrasts @ self.coef - rhs)
        if not len(contrasts):
            return JointTest(math.nan, 0, math.nan)
        spread = contrasts @ self.root
        chi_squared = float(departures @ np.linalg.solve(spread @ spread.T, departures))
        multiplier, df = kenward_roger_reference(self.degrees.errors, contrasts @ self.degrees.inverse)
        return JointTest(multiplier * chi_squared, len(contrasts), df)
