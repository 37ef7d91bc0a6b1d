"""The bias-reduced cluster sandwich, CR2, and its degrees of freedom (Bell and McCaffrey, 2002).

Let F be a cluster's rows of the design's orthonormal basis, and e its residuals. Its score is F'(I − FF')^(−1/2) e.
That depends on the rows only through F'F and F'e, so a large cluster is replaced by the triangular factor of [F e],
and no matrix is larger than the number of coefficients.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lineal.numerics.arrays import Array, grouping_order
from lineal.numerics.runtime.parallel import in_parallel, spans

_BATCH_CELLS = 100_000
_FULL_LEVERAGE = 1 - 1e-9
_SERIES_LEVERAGE = 0.05  # Below this total leverage, a few terms of a series are quicker than eigenvalues.
_SERIES_ERROR = 1e-12
_MOST_QUARTIC_COLUMNS = 40


@dataclass(frozen=True)
class ClusterBatch:
    """Some clusters' codes, and their rows of [F e] as clusters × rows × columns, padded with rows of zeros."""

    codes: Array
    rows: Array


def reduced_clusters(rows_at: Callable[[Array], Array], codes: Array, width: int) -> list[ClusterBatch]:
    """Gather each cluster's rows, reduced to no more than `width`. `rows_at` gives the rows at some positions."""
    order = grouping_order(codes)
    sizes = np.bincount(codes)
    starts = sizes.cumsum() - sizes

    def reduced(clusters: Array) -> ClusterBatch:
        stack = np.zeros((len(clusters), 0, width))
        for span in spans(int(sizes[clusters].max()), max(_BATCH_CELLS // width, 4 * width)):
            places = np.arange(span.start, span.stop)
            is_row = places < sizes[clusters, None]
            rows = rows_at(order[starts[clusters, None] + np.where(is_row, places, 0)].ravel())
            rows = rows.reshape(len(clusters), len(places), width)
            rows[~is_row] = 0
            stack = np.concatenate([stack, rows], axis=1) if span.start else rows
            if stack.shape[1] > width:
                stack = np.asarray(np.linalg.qr(stack, mode="r"))
        return ClusterBatch(clusters, stack)

    return list(in_parallel(reduced, list(_batches_of_like_size(sizes, width))))


def _batches_of_like_size(sizes: Array, width: int) -> Iterator[Array]:
    """The sizes in a batch differ by under a fifth, so that little of it is padding."""
    present = np.flatnonzero(sizes)
    grades = np.ceil(4 * np.log2(sizes[present]))
    for grade in np.unique(grades):
        clusters = present[grades == grade]
        count = max(_BATCH_CELLS // (int(sizes[clusters].max()) * width), 1)
        for span in spans(len(clusters), count):
            yield clusters[span]


def _inverse_root_times(basis: Array) -> Array:
    """Return (I − FF')^(−1/2) F for each F. A direction that a cluster alone determines is dropped."""
    hat = basis @ basis.mT.copy()  # Without the copy, NumPy takes a symmetric routine that is slower at this size.
    leverage = np.einsum("gii->g", hat)
    is_high = leverage > _SERIES_LEVERAGE
    largest = leverage.max(where=~is_high, initial=_SERIES_ERROR)
    adjusted = basis.copy()
    term = basis
    for k in range(1, math.ceil(math.log(_SERIES_ERROR) / math.log(largest))):
        term = hat @ term
        term *= (2 * k - 1) / (2 * k)
        adjusted += term
    if is_high.any():
        values, vectors = np.linalg.eigh(hat[is_high])
        multipliers = np.where(values < _FULL_LEVERAGE, 1 - values, np.inf) ** -0.5
        adjusted[is_high] = (vectors * multipliers[:, None, :]) @ (vectors.mT @ basis[is_high])
    return adjusted


@dataclass(frozen=True)
class _AdjustedBatch:
    """Each cluster's F, its (I − FF')^(−1/2) F, and its score."""

    basis: Array
    adjusted: Array
    scores: Array

    def loadings(self, contrasts: Array) -> tuple[Array, Array]:
        """Return each cluster's z = (I − FF')^(−1/2) F c and b = F'z, with the contrasts c on the last axis."""
        n_clusters, n_rows, width = self.adjusted.shape
        z = np.dot(self.adjusted.reshape(-1, width), contrasts.T).reshape(n_clusters, n_rows, -1)
        return z, self.basis.mT @ z


def _adjusted(batch: ClusterBatch) -> _AdjustedBatch:
    basis = np.ascontiguousarray(batch.rows[:, :, :-1])
    adjusted = _inverse_root_times(basis)
    return _AdjustedBatch(basis, adjusted, np.einsum("gij,gi->gj", adjusted, batch.rows[:, :, -1]))


class BiasReduced:
    """The clusters' scores, and the distribution of their squares if the model's own covariance were right.

    A contrast is a row of weights on the orthonormal basis. Its estimated variance is a quadratic form in the errors,
    whose matrix has the eigenvalues of P, with P[g, h] = δ[g, h] z[g]'z[g] − b[g]'b[h].
    """

    def __init__(self, batches: Sequence[ClusterBatch]) -> None:
        self._batches = list(in_parallel(_adjusted, batches))
        self.scores = np.concatenate([batch.scores for batch in self._batches])

    def df(self, contrasts: Array) -> Array:
        """Return each contrast's Satterthwaite degrees of freedom, which are tr(P)² / tr(P²)."""
        width = contrasts.shape[1]
        contrasts = contrasts / np.abs(contrasts).max(axis=1, keepdims=True, initial=1e-300)
        if width <= _MOST_QUARTIC_COLUMNS and len(contrasts) > 2 * width:
            moments = self._moments_by_quartic_form
        else:
            moments = self._moments_by_cluster
        chunks = [moments(contrasts[span]) for span in spans(len(contrasts), max(20 * _BATCH_CELLS // width**2, 1))]
        trace, trace_of_square = np.concatenate(chunks, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(trace**2 / trace_of_square)

    def _moments_by_cluster(self, contrasts: Array) -> Array:
        trace = np.zeros(len(contrasts))
        diagonal_squares = np.zeros(len(contrasts))
        products = np.zeros((len(contrasts), contrasts.shape[1], contrasts.shape[1]))
        for own, squares, outer in in_parallel(partial(_sums_of_batch, contrasts), self._batches):
            trace += own
            diagonal_squares += squares
            products += outer
        return np.array([trace, diagonal_squares + np.einsum("cij,cij->c", products, products)])

    @cached_property
    def _quartic_form(self) -> tuple[Array, Array]:
        """Both traces as forms in x = vec(cc'), which costs the same for any number of clusters once it is made."""
        width = self.scores.shape[1]
        linear = np.zeros(width**2)
        quadratic = np.zeros((width**2, width**2))
        kronecker = np.zeros((width**2, width**2))
        for batch in self._batches:
            to_b = batch.basis.mT @ batch.adjusted
            of_b = (to_b @ to_b).reshape(-1, width**2)
            own = (batch.adjusted.mT @ batch.adjusted).reshape(-1, width**2) - of_b
            linear += own.sum(axis=0)
            quadratic += own.T @ own - of_b.T @ of_b
            kronecker += to_b.reshape(-1, width**2).T @ to_b.reshape(-1, width**2)
        kronecker = kronecker.reshape((width,) * 4).transpose(0, 2, 1, 3).reshape(width**2, width**2)
        return linear, quadratic + kronecker.T @ kronecker

    def _moments_by_quartic_form(self, contrasts: Array) -> Array:
        linear, quadratic = self._quartic_form
        x = (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), -1)
        return np.array([x @ linear, np.einsum("ci,ci->c", x @ quadratic, x)])

    def wishart_df(self, contrasts: Array) -> float:
        """Return the df of the Wishart matrix that varies as much as the contrasts' estimated covariance does.

        This is the approximation behind the HTZ test of Pustejovsky and Tipton (2018).
        """
        count, width = contrasts.shape
        expected = np.zeros((count, count))
        for batch in self._batches:
            z, b = batch.loadings(contrasts)
            expected += np.tensordot(z, z, ((0, 1), (0, 1))) - np.tensordot(b, b, ((0, 1), (0, 1)))
        values, vectors = np.linalg.eigh(expected)
        if values[0] <= 1e-10 * values[-1]:
            return math.nan
        contrasts = (vectors / np.sqrt(values)).T @ contrasts

        variance = 0.0
        every_b = []
        for batch in self._batches:
            z, b = batch.loadings(contrasts)
            of_b = b.mT @ b
            variance += _squares_and_squared_traces(z.mT @ z - of_b) - _squares_and_squared_traces(of_b)
            every_b.append(b)
        b = np.concatenate(every_b)
        flat = b.reshape(len(b), -1)
        for i in range(width):  # The sums over all pairs of clusters are taken through sums over single ones.
            products = (np.ascontiguousarray(b[:, i].T) @ flat).reshape(count, width, count)
            variance += float(np.sum(products * (products + products.transpose(2, 1, 0))))
        return float(count * (count + 1) / variance)


def _sums_of_batch(contrasts: Array, batch: _AdjustedBatch) -> tuple[Array, Array, Array]:
    """Return Σ P[g, g], Σ (P[g, g]² − (b'b)²) and Σ bb' for each contrast."""
    z, b = batch.loadings(contrasts)
    of_b = np.einsum("gic,gic->gc", b, b)
    own = np.einsum("gic,gic->gc", z, z) - of_b
    by_contrast = np.ascontiguousarray(b.transpose(2, 0, 1))
    return own.sum(axis=0), (own**2 - of_b**2).sum(axis=0), by_contrast.mT @ by_contrast


def _squares_and_squared_traces(matrices: Array) -> float:
    return float(np.sum(matrices**2) + np.sum(np.einsum("gii->g", matrices) ** 2))
