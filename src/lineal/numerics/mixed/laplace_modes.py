"""This module finds the random effects that are most probable given the data, by penalised Newton steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.numerics.arrays import Array, weighted_sum
from lineal.numerics.glm.losses import Derivatives, Losses
from lineal.numerics.mixed.factor import CrossProducts, Factorisation
from lineal.numerics.mixed.factor_layout import Layout

_MOST_STEPS = 100
_MOST_HALVINGS = 30
_CONVERGED = 1e-18  # The squared length of the next step, in conditional standard deviations.
_NEARLY_CONVERGED = 1e-6  # A step as short as this is taken on trust, for rounding may hide its gain.


@dataclass(frozen=True, eq=False)
class Conditional:
    """The distribution of the spherical effects u given the data, at one value of the model's parameters.

    Attributes:
        layout: The random effects.
        roots: Each grouping's Λ.
        losses: The rows' losses.
        fixed: The fixed part of η, with any offset.
    """

    layout: Layout
    roots: Sequence[Array]
    losses: Losses
    fixed: Array

    def at(self, spherical: Array) -> "Expansion":
        eta = self.to_rows(spherical)
        eta += self.fixed
        return Expansion(self, spherical, eta, self.losses.derivatives(eta))

    def to_rows(self, spherical: Array) -> Array:
        """Return ZΛu."""
        structure = self.layout.structure
        return structure.times(structure.scaled(self.roots, spherical))

    def to_spherical(self, sums: Array) -> Array:
        """Return Λ' times a vector, or columns, with a row for each effect."""
        return self.layout.structure.scaled([root.T for root in self.roots], sums)

    def mode(self, near: "Expansion | None" = None) -> "Expansion | None":
        """Return the expansion at the mode, or None if no mode has possible means. `near` is that of a nearby model."""
        current: Expansion | None = self._start(near)
        last_decrement = math.inf
        for _ in range(_MOST_STEPS):
            if current is None or not math.isfinite(current.penalised_loss):
                return None
            factor = current.factor or current.convex_factor()
            if factor is None:
                return None
            step = factor.solve(current.descent)
            decrement = weighted_sum(current.descent, step)
            is_at_rounding = last_decrement / 4 <= decrement < 1e-4 * _NEARLY_CONVERGED
            if decrement <= _CONVERGED or is_at_rounding:
                return current if current.factor else None
            current = self._line_search(current, step, decrement)
            last_decrement = decrement
        return None

    def _start(self, near: "Expansion | None") -> "Expansion":
        """Minimise the nearby model's quadratic expansion, which needs no new cross-products."""
        structure = self.layout.structure
        if near is None:
            return self.at(np.zeros(structure.size))
        factor = _factorised(near.products, self.roots)
        if factor is None:
            return self._start(None)
        working = near.score + structure.transposed_times(near.eta - self.fixed, near.rows.second)
        predicted = self.at(factor.solve(self.to_spherical(working)))
        if np.abs(predicted.eta - near.eta).max() < 1 and math.isfinite(predicted.penalised_loss):
            return predicted
        return min(self._start(None), predicted, key=lambda start: start.penalised_loss)

    def _line_search(self, current: "Expansion", step: Array, decrement: float) -> "Expansion | None":
        allowed = current.penalised_loss + 1e-12 * abs(current.penalised_loss)
        for _ in range(_MOST_HALVINGS):
            trial = self.at(current.spherical + step)
            if trial.penalised_loss <= allowed or (decrement < _NEARLY_CONVERGED and trial.penalised_loss < math.inf):
                return trial
            step = step / 2
        return None


@dataclass(frozen=True, eq=False)
class Expansion:
    """The penalised loss, Σ loss(η) + |u|² / 2, and its derivatives at some spherical effects u."""

    conditional: Conditional
    spherical: Array
    eta: Array
    rows: Derivatives

    @cached_property
    def penalised_loss(self) -> float:
        """It is infinite if some mean is impossible."""
        with np.errstate(all="ignore"):
            total = float(self.rows.value.sum()) + weighted_sum(self.spherical, self.spherical) / 2
        return total if math.isfinite(total) else math.inf

    @cached_property
    def score(self) -> Array:
        """The derivative of the rows' log-likelihood in the effects b = Λu."""
        return -self.conditional.layout.structure.transposed_times(self.rows.first)

    @cached_property
    def descent(self) -> Array:
        """Minus the derivative of the penalised loss in u, which is zero at the mode."""
        return np.asarray(self.conditional.to_spherical(self.score) - self.spherical)

    @cached_property
    def products(self) -> CrossProducts:
        return CrossProducts.of_rows(self.conditional.layout, self.rows.second)

    @cached_property
    def factor(self) -> Factorisation | None:
        """The factorised second derivative Ω, or None if that is not positive definite."""
        return _factorised(self.products, self.conditional.roots)

    def convex_factor(self) -> Factorisation | None:
        """Factorise Ω without the negative curvature that some links give a row whose mean is far from it."""
        products = CrossProducts.of_rows(self.conditional.layout, np.maximum(self.rows.second, 0))
        return _factorised(products, self.conditional.roots)


def _factorised(products: CrossProducts, roots: Sequence[Array]) -> Factorisation | None:
    try:
        with np.errstate(all="ignore"):
            factor = Factorisation(products, roots)
    except (np.linalg.LinAlgError, ZeroDivisionError):
        return None
    return factor if math.isfinite(factor.log_det) else None
