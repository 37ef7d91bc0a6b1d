"""The families of a response that is one of several categories, which are numbered from 0."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.vector_glm.latent import FAR, LATENTS, Latent
from lineal.numerics.vector_glm.rows import RowTerms, VectorFamily


@dataclass(frozen=True)
class CategoricalFamily(VectorFamily):
    n_categories: int

    @abstractmethod
    def null_parameters(self, counts: Array, width: int) -> Array:
        """Return the parameters that fit the categories' counts, for a design of an intercept and `width` − 1 more."""

    @abstractmethod
    def logits(self, x: Array, parameters: Array) -> Array:
        """Return the arguments of `probabilities` for the rows of `x`, which has no column for the intercept."""

    @abstractmethod
    def probabilities(self, logits: Array) -> Array:
        """Turn rows × (categories − 1) values on the link's scale into rows × categories probabilities."""

    @abstractmethod
    def jacobian(self, logits: Array) -> Array:
        """Return the probabilities' derivatives, as rows × categories × (categories − 1)."""

    @abstractmethod
    def hessian(self, logits: Array) -> Array:
        """Return their second derivatives, which have one more axis of (categories − 1)."""


@dataclass(frozen=True)
class Multinomial(CategoricalFamily):
    """Each category but the `reference` has a predictor, which is the logarithm of its odds against that one."""

    reference: int = 0

    @property
    def designs(self) -> tuple[int, ...]:
        return (0,) * (self.n_categories - 1)

    @property
    def others(self) -> Array:
        return np.delete(np.arange(self.n_categories), self.reference)

    def terms(self, y: Array, etas: Array, scalars: Array) -> RowTerms:
        largest = np.maximum(etas.max(axis=0), 0)
        shares = np.exp(etas - largest)
        total = shares.sum(axis=0) + np.exp(-largest)
        shares /= total
        is_chosen = y == self.others[:, None]
        log_lik = (etas * is_chosen).sum(axis=0) - largest - np.log(total)
        curvatures = {(j, j): share * (1 - share) for j, share in enumerate(shares)}
        negated = -shares
        for j, k in itertools.combinations(range(len(shares)), 2):
            curvatures[j, k] = negated[j] * shares[k]
        return RowTerms(log_lik, negated + is_chosen, curvatures)

    def null_parameters(self, counts: Array, width: int) -> Array:
        parameters = np.zeros((self.n_categories - 1, width))
        parameters[:, 0] = np.log(counts[self.others] / counts[self.reference])
        return parameters.ravel()

    def logits(self, x: Array, parameters: Array) -> Array:
        by_category = parameters.reshape(self.n_categories - 1, -1)
        return np.asarray(by_category[:, 0] + x @ by_category[:, 1:].T)

    def probabilities(self, logits: Array) -> Array:
        return np.asarray(special.softmax(np.insert(logits, self.reference, 0.0, axis=1), axis=1))

    def jacobian(self, logits: Array) -> Array:
        shares = self.probabilities(logits)
        is_own = np.eye(self.n_categories)[:, self.others]
        return np.asarray(shares[:, :, None] * (is_own - shares[:, None, self.others]))

    def hessian(self, logits: Array) -> Array:
        """With gₖⱼ = δₖⱼ − pⱼ, the first derivative is pₖ gₖⱼ, and the second is pₖ (gₖⱼ gₖₗ − pⱼ gⱼₗ)."""
        shares = np.ascontiguousarray(self.probabilities(logits).T)  # With the rows last, each loop is a long one.
        gaps = np.eye(self.n_categories)[:, self.others, None] - shares[self.others]
        hessian = gaps[:, :, None] * gaps[:, None, :]
        hessian -= shares[self.others, None] * gaps[self.others]
        hessian *= shares[:, None, None]
        return np.asarray(np.moveaxis(hessian, -1, 0))


@dataclass(frozen=True)
class Ordinal(CategoricalFamily):
    """The cumulative link model, P(y ≤ k) = F(θₖ − η). Its scalars are the thresholds θ, and its logits are η − θₖ."""

    link: str = "logit"

    @property
    def designs(self) -> tuple[int, ...]:
        return (0,)

    @property
    def n_scalars(self) -> int:
        return self.n_categories - 1

    @property
    def has_thresholds(self) -> bool:
        return True

    @property
    def latent(self) -> Latent:
        return LATENTS[self.link]

    def terms(self, y: Array, etas: Array, scalars: Array) -> RowTerms:
        """The arguments are η and the thresholds below and above. An end has only one, and no slope in the other."""
        limits = np.concatenate([[-FAR], scalars, [FAR]])
        found = self.latent.interval(limits.take(y) - etas[0], limits[1:].take(y) - etas[0])
        with_lower = found.lower_curvature + found.crossed_curvature
        with_upper = found.upper_curvature + found.crossed_curvature
        curvatures = {
            (0, 0): with_lower + with_upper,
            (0, 1): -with_lower,
            (0, 2): -with_upper,
            (1, 1): found.lower_curvature,
            (1, 2): found.crossed_curvature,
            (2, 2): found.upper_curvature,
        }
        scores = np.array([-found.lower_slope - found.upper_slope, found.lower_slope, found.upper_slope])
        thresholds = np.maximum(y - 1, 0), np.minimum(y, self.n_scalars - 1)
        return RowTerms(found.log_probability, scores, curvatures, thresholds)

    def null_parameters(self, counts: Array, width: int) -> Array:
        return np.concatenate([self.latent.quantile(counts.cumsum()[:-1] / counts.sum()), np.zeros(width - 1)])

    def logits(self, x: Array, parameters: Array) -> Array:
        return np.asarray((x @ parameters[self.n_scalars :])[:, None] - parameters[: self.n_scalars])

    @np.errstate(all="ignore")
    def probabilities(self, logits: Array) -> Array:
        """A category between thresholds that are out of order, as drawn ones may be, has no probability."""
        limits = np.pad(-logits, ((0, 0), (1, 1)), constant_values=(-FAR, FAR))
        limits = np.maximum.accumulate(limits, axis=1)
        return np.asarray(np.exp(self.latent.log_probability(limits[:, :-1], limits[:, 1:])))

    def jacobian(self, logits: Array) -> Array:
        densities = np.exp(self.latent.log_density(-logits))
        shape = self.n_categories, self.n_scalars
        return np.asarray(densities[:, None, :] * (np.eye(*shape, k=-1) - np.eye(*shape)))

    def hessian(self, logits: Array) -> Array:
        """Each logit moves only the two categories beside it, and no two of them interact."""
        bends = (np.exp(self.latent.log_density(-logits)) * self.latent.log_density_slope(-logits)).T
        each = np.arange(self.n_scalars)
        hessian = np.zeros((self.n_categories, self.n_scalars, self.n_scalars, len(logits)))
        hessian[each, each, each] = bends
        hessian[each + 1, each, each] = -bends
        return np.moveaxis(hessian, -1, 0)
