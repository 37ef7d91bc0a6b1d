"""Draws of a logistic, ordinal or multinomial model's parameters, by the Bayesian bootstrap.

The model is fitted with random weights on the rows. A draw from the normal approximation would be quicker, but it is
far too wide for a rare category, whose share it then multiplies. A weak prior keeps separated data's fit finite.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lineal.numerics.arrays import TINY, Array
from lineal.numerics.vector_glm.categorical import CategoricalFamily, Multinomial, Ordinal
from lineal.numerics.vector_glm.coordinates import Basis, Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import maximise
from lineal.numerics.vector_glm.rows import Rows
from lineal.numerics.vector_glm.sums import RowsAt, Sums

_PRIOR_SD = 2.5  # This is of the log odds for one SD of a predictor.
_SPAN_ROWS = 8192
_MOST_STEPS = 40
_SAFE_MOVE = 0.5  # Where no coefficient moves further than this, the likelihood is close to its quadratic form.
_FINAL_GAIN = 0.1  # A last step this short, squared and in standard errors, leaves an error far below the draw's own.


@dataclass(frozen=True)
class CategoryDraw:
    """A draw of a model's `parameters`, which are any thresholds and then each linear predictor's coefficients."""

    family: CategoricalFamily
    parameters: Array

    @property
    def coef(self) -> Array:
        """A row of coefficients for each linear predictor. Thresholds leave the intercept zero."""
        if self.family.has_thresholds:
            return np.append(0, self.parameters[self.family.n_scalars :])[None]
        return self.parameters.reshape(len(self.family.designs), -1)

    def log_probabilities(self, etas: Array) -> Array:
        """Turn the linear predictors × rows into the logarithms of the probabilities, as categories × rows."""
        logits = etas - self.parameters[: self.family.n_scalars, None] if self.family.has_thresholds else etas
        return np.asarray(np.log(self.family.probabilities(logits.T).T + TINY))

    def log_probability(self, codes: Array, etas: Array) -> Array:
        """Return the logarithm of the probability of each row's own category."""
        return np.asarray(self.log_probabilities(etas)[codes, np.arange(len(codes))])


class _WrittenRows(RowsAt):
    """Rows whose design is already written out, in the coordinates of the search."""

    def __init__(self, coordinates: Coordinates, point: Array, rows: Rows, design: Array) -> None:
        super().__init__(coordinates, point, rows)
        self.design = design

    @property
    def spans(self) -> list[slice]:
        return [slice(start, start + _SPAN_ROWS) for start in range(0, len(self.rows.y), _SPAN_ROWS)]

    def blocks(self, span: slice | Array) -> list[Array]:
        return [self.design[:, span]]


@dataclass(frozen=True, eq=False)
class _Posterior(VectorLikelihood):
    """A likelihood times independent normal priors about zero, with the given `precisions`."""

    design: Array
    precisions: Array

    def sums(self, point: Array) -> Sums:
        assert isinstance(self.source, Rows)
        sums = _WrittenRows(self.coordinates, point, self.source, self.design).sums()
        pull = self.precisions * point
        log_posterior = sums.log_lik - float(np.dot(pull, point)) / 2
        return Sums(log_posterior, sums.gradient - pull, sums.information + np.diag(self.precisions))


@lru_cache(maxsize=64)
def _plain_coordinates(family: CategoricalFamily, width: int) -> tuple[Coordinates, Array]:
    """Return the coordinates that are the parameters themselves, and the prior's precision for each."""
    identity = np.eye(width)
    basis = Basis(np.zeros(width), identity, identity, identity, np.arange(width), np.zeros(width))
    is_slope = family.null_parameters(np.arange(1.0, family.n_categories + 1) + math.pi, width) == 0
    return Coordinates.of(family, [basis]), is_slope / _PRIOR_SD**2


def draw_categories(
    design: Array, codes: Array, last: CategoryDraw | None, generator: np.random.Generator, *, is_ordinal: bool
) -> CategoryDraw:
    """Draw the model of some `codes`, which skip no category. The `design` is columns × rows, with the ones first."""
    counts = np.bincount(codes)
    family = Ordinal(len(counts)) if is_ordinal else Multinomial(len(counts), int(counts.argmax()))
    coordinates, precisions = _plain_coordinates(family, len(design))
    weights = generator.standard_exponential(len(codes))
    posterior = _Posterior(
        coordinates, Rows((), codes, weights), len(codes), len(codes), design[int(is_ordinal) :], precisions
    )
    null = family.null_parameters(np.bincount(codes, weights), len(design))
    is_warm = last is not None and last.family == family and len(last.parameters) == len(null)
    start = last.parameters if last and is_warm else null

    # A step that gains g leaves about g² / n to gain, for n rows in the rarest category. Two draws differ by about
    # the number of parameters, so in large data one step from the last draw is as good as many.
    loose_gain = math.sqrt(len(null) * counts.min() / 4) if is_warm else _FINAL_GAIN
    optimum = maximise(posterior, start, most_steps=_MOST_STEPS, tolerance=loose_gain / len(codes))
    if is_warm and (optimum is None or not _is_short_move(family, start, optimum.point)):
        optimum = maximise(posterior, null, most_steps=_MOST_STEPS, tolerance=_FINAL_GAIN / len(codes))
    assert optimum is not None  # The null model is always in range.
    return CategoryDraw(family, optimum.point)


def _is_short_move(family: CategoricalFamily, start: Array, end: Array) -> bool:
    is_in_order = (np.diff(end[: family.n_scalars]) > 0).all()
    return bool(is_in_order and np.abs(end - start).max() < _SAFE_MOVE)
