"""What lm, glm and gls share: their rows are independent or clustered, and they end in weighted least squares."""

from dataclasses import dataclass
from functools import cached_property

from lineal.models.core.covariance import estimates_of
from lineal.models.core.estimates import Estimates
from lineal.models.core.likelihood_model import LikelihoodModel
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.core.units import Units
from lineal.models.core.vcov_options import Vcov, cluster_units


@dataclass(frozen=True, eq=False, repr=False)
class IndependentRowsModel(LikelihoodModel):
    """A model that has residuals with leverages, and robust and clustered errors."""

    _working: WorkingModel
    _vcov: Vcov

    @cached_property
    def estimates(self) -> Estimates:
        """The coefficients, their covariance and the degrees of freedom of any contrast."""
        return estimates_of(self._working, self.problem, self._vcov)

    @property
    def units(self) -> Units:
        """What is resampled or held out whole: the clusters if there are any, and otherwise the rows."""
        return cluster_units(self.problem)

    @property
    def n(self) -> int:
        """The number of rows used, less any of zero weight."""
        return self._working.n

    @property
    def df_residual(self) -> int:
        """The number of rows less the number of estimable coefficients."""
        return self._working.df_residual

    @property
    def deviance(self) -> float:
        """The residual deviance, which for a linear model is the weighted sum of squared residuals."""
        return self._working.deviance

    @cached_property
    def _residuals(self) -> Residuals:
        return self._working.on(self.problem.loaded())

    @property
    def _vcov_argument(self) -> dict[str, str]:
        return {} if self._vcov == "classical" else {"vcov": repr(self._vcov)}

    def _offer(self, kind: object) -> object:
        if kind is WorkingModel:
            return self._working
        if kind is Residuals:
            return self._residuals
        return super()._offer(kind)
