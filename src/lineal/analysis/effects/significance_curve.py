"""One effect along a moderator, and the regions in which it is significant."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.effects.curves import crossings, from_unit, real_roots
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import adjusted
from lineal.numerics.distributions.tails import t_critical, t_p_value

_FDR_POINTS = 1001


@dataclass(frozen=True)
class Region:
    """A stretch of the moderator, the effect's significant direction there, and the share of the data in it."""

    start: float
    stop: float
    effect: Literal["positive", "negative", "none"]
    share: float


@dataclass(frozen=True)
class SignificanceCurve:
    """One slope or difference as a function of the moderator.

    Attributes:
        effect: The predictor's effects.
        moderator: The variable that they run along.
        index: Which of the differences this is.
        powers: If the effect is a polynomial in the moderator, its rows' coefficients.
        level: The confidence level.
        controls_fdr: Whether the false discovery rate is controlled over the moderator's range.
    """

    effect: ConditionalEffect
    moderator: Variable
    index: int
    powers: Array | None
    level: float
    controls_fdr: bool

    @property
    def label(self) -> str | None:
        """The difference's name. A slope has none."""
        return self.effect.labels[self.index] if self.effect.labels else None

    def _rows(self, z: Array) -> Array:
        if self.powers is None:
            return self.effect.rows({self.moderator.name: z})[:, self.index]
        low, high = self.moderator.range
        return np.asarray(
            np.vander((2 * z - low - high) / (high - low), len(self.powers), increasing=True) @ self.powers
        )

    def at(self, z: Array) -> tuple[Array, Array]:
        """Return the effect and its standard error."""
        rows = self._rows(z)
        estimate, error = self.effect.grid.fit.estimates.combine(rows[:, :-1])
        return estimate + rows[:, -1], error

    def _df(self, z: Array) -> Array | float:
        estimates = self.effect.grid.fit.estimates
        return estimates.df(self._rows(z)[:, :-1]) if estimates.common_df is None else estimates.common_df

    @cached_property
    def _alpha(self) -> float:
        """The false discovery rate is controlled by Benjamini and Hochberg's rule (Esarey and Sumner, 2018)."""
        alpha = 1 - self.level
        if not self.controls_fdr:
            return alpha
        z = np.linspace(*self.moderator.range, _FDR_POINTS)
        estimate, error = self.at(z)
        discoveries = int((adjusted(t_p_value(estimate / error, self._df(z)), "fdr") <= alpha).sum())
        return alpha * max(discoveries, 1) / _FDR_POINTS

    def critical(self, z: Array) -> Array:
        """Return the least significant t."""
        if not len(z):
            return z
        return np.broadcast_to(t_critical(1 - self._alpha, self._df(z)), len(z))

    def _margin(self, z: Array) -> Array:
        """This is positive where the effect is significant."""
        estimate, error = self.at(z)
        return np.asarray(np.abs(estimate) - self.critical(z) * error)

    @property
    def has_closed_form(self) -> bool:
        """Whether all the bounds can be found, beyond the data too. That takes a polynomial with one df."""
        return self.powers is not None and self.effect.grid.fit.estimates.common_df is not None

    @cached_property
    def bounds(self) -> Array:
        """The roots of estimate² − critical² × variance."""
        if self.powers is None or not self.has_closed_form:
            return crossings(self._margin, *self.moderator.range)
        estimates = self.effect.grid.fit.estimates
        means = self.powers[:, :-1] @ estimates.coef + self.powers[:, -1]
        roots = self.powers[:, :-1] @ estimates.root
        critical = self.critical(np.zeros(1))[0]
        # Each antidiagonal of this quadratic form holds the products that make one power of the moderator.
        form = np.fliplr(np.outer(means, means) - critical**2 * roots @ roots.T)
        coefficients = np.array([form.trace(k) for k in range(len(form) - 1, -len(form), -1)])
        return from_unit(real_roots(coefficients), *self.moderator.range)

    @cached_property
    def regions(self) -> list[Region]:
        low, high = self.moderator.range
        edges = [-math.inf, *self.bounds, math.inf] if self.has_closed_form else [low, *self.bounds, high]
        reach = max(high - low, np.abs(self.bounds - low).max(initial=0))
        finite_edges = np.clip(edges, low - 2 * reach, high + 2 * reach)
        middles = (finite_edges[1:] + finite_edges[:-1]) / 2
        margins = self._margin(middles)
        effects, _ = self.at(middles)
        shares = np.diff([0, *self.moderator.shares_below(self.bounds), 1])
        regions = []
        for i, (start, stop) in enumerate(itertools.pairwise(edges)):
            if margins[i] <= 0:
                regions.append(Region(start, stop, "none", shares[i]))
            else:
                regions.append(Region(start, stop, "positive" if effects[i] > 0 else "negative", shares[i]))
        return regions
