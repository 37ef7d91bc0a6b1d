"""Draws of a logistic, ordinal or multinomial model's parameters, by the Bayesian bootstrap.

The model is fitted with random weights on the rows. A draw from the normal approximation would be quicker, but it is
far too wide for a rare category, whose share it then multiplies. A weak prior keeps separated data's fit finite.
"""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from lineal.numerics.arrays import TINY, Array
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.vector_glm.categorical import CategoricalFamily, Multinomial, Ordinal
from lineal.numerics.vector_glm.coordinates import Basis, Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import maximise
from lineal.numerics.vector_glm.rows import Rows, RowTerms, VectorFamily
from lineal.numerics.vector_glm.sums import RowsAt, Sums

_PRIOR_SD = 2.5  # This is of the log odds for one SD of a predictor.
_SPAN_ROWS = 8192
_MOST_STEPS = 40
_MOST_STALE_STEPS = 4
_SHARE_LEFT = 0.1
_LEAST_STALE_GAIN = 0.1
_SAFE_MOVE = 1.0  # Where no coefficient moves further than this, the likelihood is close to its quadratic form.
_FINAL_GAIN = 0.1  # A last step this short, squared and in standard errors, leaves an error far below the draw's own.


@dataclass(frozen=True)
class CategoryDraw:
    """A draw of a model's `parameters`, which are any thresholds and then each linear predictor's coefficients.

    The `information` is kept if draws lie so close together that it will serve for the next.
    """

    family: CategoricalFamily
    parameters: Array
    information: Array | None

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


class _ScoresOnly(VectorFamily):
    """A family without its curvatures, so that no time is spent on summing them."""

    def __init__(self, family: VectorFamily) -> None:
        self.family = family

    @property
    def designs(self) -> tuple[int, ...]:
        return self.family.designs

    @property
    def n_scalars(self) -> int:
        return self.family.n_scalars

    def terms(self, y: Array, etas: Array, scalars: Array) -> RowTerms:
        return replace(self.family.terms(y, etas, scalars), curvatures={})


class _WrittenRows(RowsAt):
    """Rows whose design is already written out, in the coordinates of the search."""

    def __init__(self, posterior: "_Posterior", point: Array) -> None:
        assert isinstance(posterior.source, Rows)
        super().__init__(posterior.coordinates, point, posterior.source)
        self.design = posterior.design
        if posterior.information is not None:
            self.family = _ScoresOnly(self.family)

    @property
    def spans(self) -> list[slice]:
        return spans(len(self.rows.y), _SPAN_ROWS)

    def blocks(self, span: slice | Array) -> list[Array]:
        return [self.design[:, span]]


@dataclass(frozen=True, eq=False)
class _Posterior(VectorLikelihood):
    """A likelihood times normal priors about zero. Given an `information`, it saves the cost of finding its own."""

    design: Array
    precisions: Array
    information: Array | None = None

    def sums(self, point: Array) -> Sums:
        sums = _WrittenRows(self, point).sums()
        pull = self.precisions * point
        log_posterior = sums.log_lik - float(np.dot(pull, point)) / 2
        information = sums.information + np.diag(self.precisions) if self.information is None else self.information
        return Sums(log_posterior, sums.gradient - pull, information)


@lru_cache(maxsize=64)
def _plain_coordinates(family: CategoricalFamily, width: int) -> tuple[Coordinates, Array]:
    """Return the coordinates that are the parameters themselves, and the prior's precision for each."""
    identity = np.eye(width)
    basis = Basis(np.zeros(width), identity, identity, identity, np.arange(width), np.zeros(width))
    if family.has_thresholds:
        is_slope = np.arange(family.n_scalars + width - 1) >= family.n_scalars
    else:
        is_slope = np.tile(np.arange(width) > 0, len(family.designs))
    return Coordinates.of(family, [basis]), is_slope / _PRIOR_SD**2


def draw_categories(
    design: Array, codes: Array, last: CategoryDraw | None, generator: np.random.Generator, *, is_ordinal: bool
) -> CategoryDraw:
    """Draw the model of some `codes`, which skip no category. The `design` is columns × rows, with the ones first."""
    n_rows = len(codes)
    counts = np.bincount(codes)
    family = Ordinal(len(counts)) if is_ordinal else Multinomial(len(counts), int(counts.argmax()))
    coordinates, precisions = _plain_coordinates(family, len(design))
    weights = generator.standard_exponential(n_rows)
    slopes = design[1:] if is_ordinal else design
    posterior = _Posterior(coordinates, Rows((), codes, weights), n_rows, n_rows, slopes, precisions)
    if last is not None and (last.family != family or len(last.parameters) != len(precisions)):
        last = None

    if last is not None and last.information is not None:
        # Two draws differ by a gain of about twice the number of parameters. A step on the last draw's information
        # leaves a share of its gain that is about the number of columns over that of the rarest category's rows.
        gain = len(precisions) * max(_LEAST_STALE_GAIN, _SHARE_LEFT * counts.min() / len(design))
        stale = replace(posterior, information=last.information)
        optimum = maximise(stale, last.parameters, most_steps=_MOST_STALE_STEPS, tolerance=gain / n_rows)
        if optimum is not None and optimum.converged and _is_short_move(last, optimum.point):
            return CategoryDraw(family, optimum.point, last.information)

    search = partial(maximise, posterior, most_steps=_MOST_STEPS, tolerance=_FINAL_GAIN / n_rows)
    optimum = None if last is None else search(last.parameters)
    optimum = optimum or search(family.null_parameters(np.bincount(codes, weights), len(design)))
    assert optimum is not None  # The null model is always in range.
    is_steady = last is None or _is_short_move(last, optimum.point)
    return CategoryDraw(family, optimum.point, optimum.information if is_steady else None)


def _is_short_move(last: CategoryDraw, parameters: Array) -> bool:
    is_in_order = (np.diff(parameters[: last.family.n_scalars]) > 0).all()
    return bool(is_in_order and np.abs(parameters - last.parameters).max() < _SAFE_MOVE)
