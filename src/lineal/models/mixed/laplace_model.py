"""What all the results of `glmer` have in common."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import LinealError
from lineal.models.core.effect_spread import EffectSpread
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import augmented
from lineal.models.core.protocol import information_criteria
from lineal.models.core.wording import summary_blocks
from lineal.models.glm.link_scales import as_ratios
from lineal.models.mixed.glmer_fitting import MixedMaximum
from lineal.models.mixed.glmer_settings import integration_method
from lineal.models.mixed.mixed_model import MixedModel
from lineal.numerics.arrays import Array
from lineal.numerics.mixed.laplace_search import covariance_errors
from lineal.numerics.mixed.profile import Likelihood
from lineal.prose import paper_only

# Under the other links, a normal effect can make a mean impossible, or else averages to nothing.
_LINKS_WITH_A_MEAN = ("logit", "probit", "cloglog", "log")
_SHOWN_FIGURES = {"dispersion": "Dispersion", "theta": "Theta", "overdispersion": "Pearson χ² / df"}


@dataclass(frozen=True, eq=False, repr=False)
class LaplaceModel(MixedModel):
    """A mixed model with a link. Its coefficients are effects within a group, and not averages over groups."""

    _maximum: MixedMaximum
    _n_nodes: int

    @property
    @abstractmethod
    def _heading(self) -> str:
        """The kind of model, for the console."""

    @property
    @abstractmethod
    def _response_notes(self) -> list[str]:
        """What a reader must know of the way in which the response was taken."""

    @property
    def _family_statistics(self) -> dict[str, float]:
        """The family's own columns of `glance`."""
        return {}

    @property
    def converged(self) -> bool:
        """Whether the gradient shows that the likelihood is at a maximum. Under separation it has none."""
        return self.estimates.converged

    @property
    def estimates(self) -> Estimates:
        return self._maximum.estimates

    @cached_property
    def log_lik(self) -> float:
        """The log-likelihood with all its constants, so that it compares with that of `glm`."""
        return -self._maximum.optimum.point.value / 2 - self._maximum.losses.constant

    def _profile_likelihood(self) -> Likelihood:
        optimum = self._maximum.optimum
        return Likelihood(replace(optimum.point.deviance), optimum.chart.roots, optimum.extras)

    def _require_drawable(self, *, are_trials: bool) -> None:
        weights = self.problem.loaded().weights
        if weights is not None and ((weights % 1).any() if are_trials else not np.isin(weights, (0, 1)).all()):
            raise LinealError(
                "Responses cannot be drawn for rows with these weights, which are not numbers of trials. Repeat each "
                "row as often as its weight, or use profile intervals."
            )

    def _variance_shares(self) -> dict[str, float]:
        """Under separation, the variance of the fixed part is infinite."""
        shares = super()._variance_shares()
        if self.estimates.divergence is None:
            return shares
        return {**shares, "r2_marginal": np.nan, "r2_conditional": np.nan}

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        return self._conditional_rows.fitted.copy(), self._conditional_rows.deviance.copy()

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with the fitted values of their own groups, and deviance and Pearson residuals."""
        rows = self._conditional_rows
        columns = {"fitted": rows.fitted, "resid": rows.deviance, "pearson_resid": rows.pearson}
        return augmented(self.problem.loaded(), columns)

    @property
    def statistics(self) -> dict[str, Any]:
        test = self.overall_test
        return {
            **information_criteria(self.log_lik, self.n_parameters, self.n),
            "deviance": float(np.sum(self._conditional_rows.deviance**2)),
            "df_residual": self.n - self.n_parameters,
            "statistic": test.statistic,
            "df": test.df,
            "p_value": test.p_value,
            **self._variance_shares(),
            **self._family_statistics,
            "converged": self.converged,
            "n": self.n,
        }

    @property
    def notes(self) -> list[str]:
        method = paper_only(f"Fitted by maximum likelihood, using {integration_method(self._n_nodes)}.")
        return [*self._maximum.doubts, *self._response_notes, *super().notes, method]

    def _offer(self, kind: object) -> object:
        if kind is EffectSpread and self._maximum.losses.link.name in _LINKS_WITH_A_MEAN:
            return self._effects.spread(covariance_errors(self._maximum.optimum, self._maximum.coordinate_root))
        return super()._offer(kind)

    def tidy(self, *, level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
        """Return the coefficients, with Wald's tests and intervals.

        `exponentiate` turns estimates and limits into odds or rate ratios; `std_error` stays on the link's scale.
        """
        table = super().tidy(level=level)
        scale = self.predictors[0].scale
        return as_ratios(table, replace(scale.link, ratio=scale.ratio)) if exponentiate else table

    def blocks(self) -> list[Block]:
        """Return the summary as headings, paragraphs and tables."""
        figures = self.statistics
        log_lik, aic = (numbers.number(figures[key], 5) for key in ("log_lik", "aic"))
        lines = [
            f"Log-likelihood: {log_lik}, by {integration_method(self._n_nodes)}; AIC: {aic}",
            *(f"{name}: {numbers.number(figures[key])}" for key, name in _SHOWN_FIGURES.items() if key in figures),
            self._shares_line(),
        ]
        state = "" if self.converged else ", NOT CONVERGED"
        return summary_blocks(self, self._heading + state, lines, *self._random_blocks())
