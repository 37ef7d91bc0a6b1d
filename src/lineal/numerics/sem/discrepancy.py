"""This module measures how far a path model is from the data, as a sum over independent parts of the sample.

Everything works on a batch of samples at once, which is the first axis of each array. Derivatives are those of half
the discrepancy, and a gradient points downhill, so for a likelihood they are one row's score and information.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np

from lineal.numerics.arrays import TINY, Array, diagonals
from lineal.numerics.sem.path_model import Entries, PathModel


class GroupPoint(ABC):
    """This is one group's discrepancy at some parameters. It has derivatives for any entries, in the model or not.

    Attributes:
        value: The discrepancy of each sample, which is infinite where the parameters are impossible.
    """

    value: Array

    @abstractmethod
    def gradient(self, entries: Entries) -> Array:
        """Return the gradient."""

    @abstractmethod
    def information(self, entries: Entries) -> Array:
        """Return the expected Hessian, were no value missing. It is never indefinite."""

    @abstractmethod
    def slopes(self, entries: Entries) -> Array:
        """Return the Jacobian J of the whitened moments, for which J'J is the `information`."""

    @property
    def is_rugged(self) -> bool:
        """Say whether the first sample fits so badly that a minimum here may be one of several."""
        return False

    def expected_hessian(self, entries: Entries) -> Array:
        """Return the expected Hessian, given which values are missing."""
        return self.information(entries)

    def hessian(self, entries: Entries) -> Array:
        """Return the Hessian, or the best approximation to it that there is."""
        return self.information(entries)


AnyPoint = TypeVar("AnyPoint", bound=GroupPoint, covariant=True)


@dataclass(frozen=True)
class GroupDiscrepancy(ABC, Generic[AnyPoint]):
    """This measures the distance between one group's model and some samples of that group."""

    model: PathModel

    @abstractmethod
    def at(self, theta: Array) -> AnyPoint:
        """Evaluate the discrepancy, with a row of parameters for each sample."""

    @abstractmethod
    def of_samples(self, which: Array) -> Self:
        """Return the same discrepancy for only some of the samples."""


@dataclass(frozen=True)
class Discrepancy(Generic[AnyPoint]):
    """This is the sum of the groups' discrepancies, each weighted by its share of the rows."""

    groups: Sequence[GroupDiscrepancy[AnyPoint]]
    shares: Sequence[float]

    def at(self, theta: Array) -> "Point[AnyPoint]":
        return Point([group.model for group in self.groups], [group.at(theta) for group in self.groups], self.shares)

    def of_samples(self, which: Array) -> Self:
        return replace(self, groups=[group.of_samples(which) for group in self.groups])


@dataclass(frozen=True)
class Point(Generic[AnyPoint]):
    """This is the whole discrepancy at some parameters, with its derivatives with respect to `theta`."""

    models: Sequence[PathModel]
    groups: Sequence[AnyPoint]
    shares: Sequence[float]

    @cached_property
    def value(self) -> Array:
        return np.asarray(sum(share * group.value for group, share in zip(self.groups, self.shares, strict=True)))

    @cached_property
    def gradient(self) -> Array:
        parts = zip(self.models, self.groups, self.shares, strict=True)
        return np.asarray(sum(share * model.spread(part.gradient(model.free_entries)) for model, part, share in parts))

    @cached_property
    def information(self) -> Array:
        return self.summed(group.information(entries) for group, entries in self.with_entries())

    @cached_property
    def hessian(self) -> Array:
        return self.summed(group.hessian(entries) for group, entries in self.with_entries())

    def with_entries(self) -> Iterable[tuple[AnyPoint, Entries]]:
        """Return each group with its free entries."""
        return zip(self.groups, (model.free_entries for model in self.models), strict=True)

    def summed(self, matrices: Iterable[Array]) -> Array:
        """Return the weighted sum, over all of `theta`, of each group's symmetric matrix over its free entries."""
        n_free = self.models[0].n_free
        total = np.zeros((len(self.value), n_free, n_free))
        for model, share, matrix in zip(self.models, self.shares, matrices, strict=True):
            gathered = model.gathered(model.gathered(matrix).mT)
            if len(self.models) == 1:  # A lone group has all the parameters, in order.
                return gathered.reshape(total.shape)
            total[:, model.positions[:, None], model.positions] += share * gathered
        return total


def unit_diagonal(information: Array) -> tuple[Array, Array]:
    """Return an information matrix scaled to a unit diagonal, and the scale of each parameter."""
    scale = np.sqrt(np.maximum(diagonals(information), TINY))
    return information / scale[..., None] / scale[..., None, :], scale


def inverse_information(information: Array) -> Array:
    """Invert an information matrix, whatever the units of its parameters."""
    scaled, scale = unit_diagonal(information)
    return np.asarray(np.linalg.inv(scaled) / scale[..., None] / scale[..., None, :])
