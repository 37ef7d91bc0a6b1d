"""Satterthwaite's degrees of freedom in a linear mixed model, which allow for the uncertainty of its variances."""

from lineal.models.core.information import Information
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.satterthwaite import contrast_df
from lineal.numerics.mixed.deviance import Deviance
from lineal.numerics.mixed.optimiser import Optimum
from lineal.numerics.mixed.small_sample import satterthwaite_errors
from lineal.numerics.runtime.parallel import one_blas_thread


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
