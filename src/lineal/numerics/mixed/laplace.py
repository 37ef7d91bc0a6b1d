"""Laplace's approximation to the deviance of a generalised linear mixed model, and its exact gradient.

With the loss q(u) = Σ loss(η) + |u|² / 2, its mode û and its second derivative Ω there, the deviance is
2 q(û) + log |Ω|. Ω holds the observed information, so this is the approximation itself under every link.

The mode moves with the parameters, and changes Ω as it does. One solve with Ω, for the adjoint a, accounts for that in
every parameter at once: a parameter's derivative is the one at fixed u, less a' times its derivative of ∂q/∂u.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.glm.losses import Losses, ParameterInformation
from lineal.numerics.mixed.factor import Factorisation
from lineal.numerics.mixed.factor_layout import Layout
from lineal.numerics.mixed.laplace_modes import Conditional, Expansion
from lineal.numerics.mixed.optimiser import Point

_DIFFERENCE = 1e-5


@dataclass(frozen=True, eq=False)
class FixedPart:
    """The fixed part of η is `start` + (`steps` @ coordinates) @ `basis`.

    Attributes:
        start: Its value where the coordinates are zero, with any offset.
        basis: The p × n orthonormal columns that span the fixed effects.
        steps: The change in the basis's coefficients for one unit of each coordinate.
    """

    start: Array
    basis: Array
    steps: Array

    @property
    def size(self) -> int:
        return int(self.steps.shape[1])

    def eta(self, coordinates: Array) -> Array:
        return np.asarray(self.start + np.dot(self.steps @ coordinates, self.basis))


class LaplacePoint(Point):
    """The deviance at one value of the parameters, without the losses' constant."""

    def __init__(self, deviance: "MarginalDeviance", extras: Array, mode: Expansion) -> None:
        assert mode.factor is not None
        self.deviance = deviance
        self._extras = extras
        self._structure = deviance.layout.structure
        self.mode = mode
        self.factor: Factorisation = mode.factor
        self.value = 2 * mode.penalised_loss + self.factor.log_det
        # Huge counts far from their means have huge derivatives, which all but cancel in the gradient.
        largest = max(mode.rows.first.max(), -mode.rows.first.min())
        self.precision = EPSILON * max(largest * max(np.abs(root).max() for root in self.factor.roots), 1)

    @cached_property
    def _weight_slopes(self) -> Array:
        """The derivative of the deviance in each row's element of W."""
        return self.factor.row_variances()

    @property
    def _slope_in_mode(self) -> Array:
        """The derivative in û at fixed W. Keeping it, though it is all but zero, squares the error of the mode."""
        return -2 * self.mode.descent

    @cached_property
    def _through_weights(self) -> Array:
        """The derivative in each row's η, by way of W."""
        return np.asarray(self._weight_slopes * self.mode.rows.third)

    @cached_property
    def _adjoint(self) -> Array:
        through_weights = self.mode.conditional.to_spherical(self._structure.transposed_times(self._through_weights))
        return self.factor.solve(through_weights + self._slope_in_mode)

    @cached_property
    def _adjoint_rows(self) -> Array:
        return self.mode.conditional.to_rows(self._adjoint)

    @property
    def _first_derivatives(self) -> Array:
        """The derivative of the loss in each row's η."""
        return np.asarray(self.mode.rows.first)

    @cached_property
    def _eta_slopes(self) -> Array:
        """The whole derivative of the deviance in each row's fixed part."""
        slopes = self._through_weights - self.mode.rows.second * self._adjoint_rows
        slopes += 2 * self._first_derivatives
        return np.asarray(slopes)

    def _log_det_gradient(self) -> list[Array]:
        return self.factor.log_det_gradient()

    @cached_property
    def root_gradients(self) -> Sequence[Array]:
        split = self._structure.split
        parts = zip(
            self._log_det_gradient(),
            split(self._structure.transposed_times(self._eta_slopes)),
            split(self.mode.spherical),
            split(self.mode.score),
            split(self._adjoint),
            strict=True,
        )
        return [direct + slopes.T @ modes + score.T @ adjoint for direct, slopes, modes, score, adjoint in parts]

    def _parameter_derivatives(self, position: int, at_mode: Array) -> Array:
        """Return the derivative of each row's loss in one of the family's parameters, given that at the mode."""
        return at_mode

    def parameter_slopes(self) -> list[Array]:
        """Return the whole derivative of the deviance in each row's value of each of its family's parameters."""
        return [
            2 * self._parameter_derivatives(position, slopes.value)
            + self._weight_slopes * slopes.second
            - self._adjoint_rows * slopes.first
            for position, slopes in enumerate(self.mode.conditional.losses.dispersion_slopes(self.mode.eta))
        ]

    @cached_property
    def extra_gradient(self) -> Array:
        fixed = self.deviance.fixed
        of_family = self.mode.conditional.losses.gathered(self.parameter_slopes())
        return np.concatenate([np.dot(fixed.basis, self._eta_slopes) @ fixed.steps, of_family])

    @cached_property
    def _on_basis(self) -> Array:
        """Z'W times the fixed part's basis."""
        return self._structure.transposed_times(self.deviance.fixed.basis, self.mode.rows.second)

    def conditional_covariance_times(self, columns: Array) -> Array:
        """Return ΛΩ⁻¹Λ' times columns with a row for each effect."""
        conditional = self.mode.conditional
        return self._structure.scaled(conditional.roots, self.factor.solve(conditional.to_spherical(columns)))

    @cached_property
    def coupling(self) -> Array:
        """How far the modes of b fall when each of the basis's coefficients rises by 1."""
        return self.conditional_covariance_times(self._on_basis)

    @cached_property
    def basis_information(self) -> Array:
        """The information on the basis's coefficients, as if W and the variances were known."""
        basis = self.deviance.fixed.basis
        return np.asarray(np.dot(basis * self.mode.rows.second, basis.T) - self._on_basis.T @ self.coupling)

    def parameter_coupling(self, with_eta: Array) -> Array:
        """Return how far the modes of b fall when each of the family's parameters rises by 1."""
        return self.conditional_covariance_times(self._structure.transposed_times(with_eta))

    def curvature(self, directions: Sequence[Array]) -> Array:
        """Return the average information of the working linear model, and that on the family's parameters."""
        fixed = self.deviance.fixed
        first = self._structure.n_parameters
        last = first + fixed.size
        curvature = np.zeros((first + len(self._extras),) * 2)
        images = self._structure.along(directions, self.mode.score)
        weighted = self.mode.products.times(images)
        curvature[:first, :first] = images.T @ weighted - weighted.T @ self.conditional_covariance_times(weighted)
        of_family = self.mode.conditional.losses.parameter_information(self.mode.eta)
        if of_family is not None:
            curvature[first:, first:] = 2 * self.information_with(of_family)
            return curvature
        curvature[first:last, first:last] = 2 * fixed.steps.T @ self.basis_information @ fixed.steps
        differenced = [self._differenced(position) for position in range(fixed.size, len(self._extras))]
        curvature[last:, last:] = np.diag(differenced)
        return curvature

    def information_with(self, others: ParameterInformation) -> Array:
        """Return the information on the fixed part's coordinates and some others, as if the variances were known."""
        fixed = self.deviance.fixed
        on_effects = self._structure.transposed_times(others.with_eta)
        shared = (np.dot(others.with_eta, fixed.basis.T) - on_effects.T @ self.coupling) @ fixed.steps
        own = others.own - on_effects.T @ self.conditional_covariance_times(on_effects)
        return np.block([[fixed.steps.T @ self.basis_information @ fixed.steps, shared.T], [shared, own]])

    def _differenced(self, position: int) -> float:
        """Return the size of the second derivative in one free parameter."""
        extras = self._extras.copy()
        extras[position] += _DIFFERENCE
        moved = self.deviance(self.factor.roots, extras)
        return float(abs(moved.extra_gradient[position] - self.extra_gradient[position]) / _DIFFERENCE)


@dataclass(eq=False)
class MarginalDeviance:
    """The function from each Λ and the free parameters to the deviance. It knows nothing of families.

    The free parameters are the fixed part's coordinates, followed by the losses' own parameters.

    Attributes:
        layout: The random effects.
        losses: The rows' losses.
        fixed: The fixed effects.
        approximation: What turns the mode into the deviance.
        last_mode: The mode that was last found, from which the next search starts.
    """

    layout: Layout
    losses: Losses
    fixed: FixedPart
    approximation: Callable[["MarginalDeviance", Array, Expansion], LaplacePoint] = LaplacePoint
    last_mode: Expansion | None = field(default=None, repr=False)

    def __call__(self, roots: Sequence[Array], extras: Array) -> LaplacePoint:
        """Raise `numpy.linalg.LinAlgError` if the effects have no mode at which every mean is possible."""
        size = self.fixed.size
        conditional = Conditional(self.layout, roots, self.losses.at(extras[size:]), self.fixed.eta(extras[:size]))
        mode = conditional.mode(self.last_mode)
        if mode is None:
            raise np.linalg.LinAlgError("The random effects have no mode at which every mean is possible.")
        self.last_mode = mode
        return self.approximation(self, extras, mode)
