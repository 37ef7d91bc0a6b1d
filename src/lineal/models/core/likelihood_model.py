"""The figures that every model with a likelihood has."""

from abc import abstractmethod
from dataclasses import dataclass

from lineal.models.core.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodModel(Model):
    """A model whose `statistics` have its information criteria."""

    @property
    @abstractmethod
    def log_lik(self) -> float:
        """The maximised log-likelihood, which is the restricted one under REML."""

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Under REML it compares only fits with the same fixed effects."""
        return float(self.statistics["aic"])

    @property
    def bic(self) -> float:
        """Schwarz's Bayesian information criterion, which counts rows and not groups."""
        return float(self.statistics["bic"])
