"""One pass over rows in memory, for a likelihood's derivatives or for each row's score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import in_parallel, spans
from lineal.numerics.vector_glm.coordinates import Coordinates
from lineal.numerics.vector_glm.rows import Rows, RowTerms
from lineal.numerics.vector_glm.span_basis import CellBasis, SpanBasis, WrittenBasis

_SPAN_CELLS = 160_000  # A span's columns, and their weighted copy, stay in the processor's cache.
_FEWEST_SPAN_ROWS = 1024
_MOST_SPAN_ROWS = 16_384


@dataclass(frozen=True)
class Sums:
    """The log-likelihood, its gradient, and the observed information, in the coordinates of the search."""

    log_lik: float
    gradient: Array
    information: Array

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.log_lik) and np.isfinite(self.information).all())


def total(parts: Iterable[Sums]) -> Sums:
    remaining = iter(parts)
    sums = next(remaining)
    for part in remaining:
        sums = Sums(sums.log_lik + part.log_lik, sums.gradient + part.gradient, sums.information + part.information)
    return sums


class RowsAt:
    """Some rows at a point of the search."""

    def __init__(self, coordinates: Coordinates, point: Array, rows: Rows) -> None:
        self.coordinates = coordinates
        self.point = point
        self.rows = rows
        self.family = coordinates.family
        designs = self.family.designs
        self._predictors_of = [
            [j for j, own in enumerate(designs) if own == design] for design in range(len(coordinates.bases))
        ]
        is_single = len(rows.matrices) == 1 and coordinates.bases[0].is_well_conditioned
        self._sums_by_cell = is_single and len(rows.y) > _FEWEST_SPAN_ROWS and bool(rows.matrices[0].grouped)

    @property
    def spans(self) -> list[slice]:
        size = _SPAN_CELLS // sum(matrix.width for matrix in self.rows.matrices)
        return spans(len(self.rows.y), min(max(size, _FEWEST_SPAN_ROWS), _MOST_SPAN_ROWS))

    def blocks(self, span: slice | Array) -> list[Array]:
        """Return each design's basis on some rows, as columns × rows."""
        pairs = zip(self.coordinates.bases, self.rows.matrices, strict=True)
        return [np.dot(basis.whitener.T, matrix.block(span, basis.shift)) for basis, matrix in pairs]

    def _bases(self, span: slice) -> Sequence[SpanBasis]:
        if self._sums_by_cell:
            return [CellBasis(self.coordinates.bases[0], self.rows.matrices[0], span)]
        return [WrittenBasis(block) for block in self.blocks(span)]

    def etas(self, span: slice | Array, blocks: list[Array]) -> Array:
        """Return the predictors × rows. One that has thresholds is centred, as they are."""
        return self._etas(span, [WrittenBasis(block) for block in blocks])

    def _etas(self, span: slice | Array, bases: Sequence[SpanBasis]) -> Array:
        offsets = self.rows.offsets or {}
        by_design = []
        for design, basis in enumerate(bases):
            etas = basis.times(np.array([self.point[self.coordinates.places[j]] for j in self._predictors_of[design]]))
            by_design.append(etas + offsets[design][span] if design in offsets else etas)
        if len(bases) == 1:
            return by_design[0]
        return np.vstack(by_design)[np.argsort(np.concatenate(self._predictors_of))]

    def _weighted_terms(self, span: slice, bases: Sequence[SpanBasis]) -> RowTerms:
        terms = self.family.terms(self.rows.y[span], self._etas(span, bases), self.point[: self.family.n_scalars])
        if self.rows.weights is None:
            return terms
        weights = self.rows.weights[span]
        has_weight = weights > 0

        def weighted(values: Array) -> Array:  # A row of no weight may be impossible under the model.
            return np.where(has_weight, values * weights, 0.0)

        curvatures = {pair: weighted(values) for pair, values in terms.curvatures.items()}
        return RowTerms(weighted(terms.log_lik), weighted(terms.scores), curvatures, terms.scalars)

    def sums(self, *, has_information: bool = True) -> Sums:
        """Without the information, which is then zero, a pass takes about half as long."""
        return total(
            in_parallel(
                partial(self._sums_of_span, has_information),
                spans(len(self.rows.y), _MOST_SPAN_ROWS) if self._sums_by_cell else self.spans,
            )
        )

    @np.errstate(all="ignore")  # The search steps back from a point at which anything overflows.
    def _sums_of_span(self, has_information: bool, span: slice) -> Sums:
        bases = self._bases(span)
        terms = self._weighted_terms(span, bases)
        if not has_information:
            terms = replace(terms, curvatures={})
        places = self.coordinates.places
        gradient = np.zeros(self.coordinates.rank)
        information = np.zeros((len(gradient), len(gradient)))
        for basis, predictors in zip(bases, self._predictors_of, strict=True):
            for j, sums in zip(predictors, basis.sums(terms.scores[predictors]), strict=True):
                gradient[places[j]] = sums
        for (j, k), products in self._products(bases, terms):
            information[places[j], places[k]] = products
            information[places[k], places[j]] = products.T
        own = [bases[design] for design in self.family.designs]
        if terms.scalars:
            self._add_scalars(terms, own, gradient, information)
        return Sums(float(terms.log_lik.sum()), gradient, information)

    def _products(self, bases: Sequence[SpanBasis], terms: RowTerms) -> Iterator[tuple[tuple[int, int], Array]]:
        """Yield each pair of predictors with its block of the information."""
        designs = self.family.designs
        pairs = [(j, k) for j, k in terms.curvatures if k < len(designs)]
        for design, basis in enumerate(bases):
            own = [(j, k) for j, k in pairs if designs[j] == designs[k] == design]
            yield from zip(own, basis.grams([terms.curvatures[pair] for pair in own]), strict=True)
        for j, k in pairs:
            if designs[j] != designs[k]:
                first = bases[designs[j]]
                assert isinstance(first, WrittenBasis)
                yield (j, k), bases[designs[k]].sums(first.block * terms.curvatures[j, k])

    def _add_scalars(self, terms: RowTerms, own: list[SpanBasis], gradient: Array, information: Array) -> None:
        count = self.family.n_scalars
        which = self._scalars_by_argument(terms)
        for j, scalars in which.items():
            gradient[:count] += np.bincount(scalars, terms.scores[j], count)
        for (j, k), values in terms.curvatures.items():
            if j in which:
                cells = np.bincount(which[j] * count + which[k], values, count**2).reshape(count, count)
                information[:count, :count] += cells if j == k else cells + cells.T
        for j, (basis, place) in enumerate(zip(own, self.coordinates.places, strict=True)):
            crossed = {k: terms.curvatures[j, k] for k in which if (j, k) in terms.curvatures}
            products = basis.sums(self._by_scalar(terms, crossed))
            information[:count, place] = products
            information[place, :count] = products.T

    def _scalars_by_argument(self, terms: RowTerms) -> dict[int, Array]:
        numbered = enumerate(terms.scalars, len(self.family.designs))
        return {j: np.broadcast_to(scalars, terms.log_lik.shape) for j, scalars in numbered}

    def _by_scalar(self, terms: RowTerms, by_argument: dict[int, Array]) -> Array:
        """Gather values that belong to the rows' scalar arguments, as scalars × rows."""
        n_rows = len(terms.log_lik)
        which = self._scalars_by_argument(terms)
        gathered = np.zeros(self.family.n_scalars * n_rows)
        for j, values in by_argument.items():
            np.add.at(gathered, which[j] * n_rows + np.arange(n_rows), values)
        return gathered.reshape(-1, n_rows)

    def scores(self) -> Iterator[tuple[slice, Array]]:
        """Yield each span with its rows' weighted scores, as rows × coordinates."""
        return zip(self.spans, in_parallel(self._scores_of_span, self.spans), strict=True)

    @np.errstate(all="ignore")
    def _scores_of_span(self, span: slice) -> Array:
        blocks = self.blocks(span)
        terms = self._weighted_terms(span, [WrittenBasis(block) for block in blocks])
        of_scalars = self._by_scalar(terms, {j: terms.scores[j] for j in self._scalars_by_argument(terms)})
        of_predictors = [blocks[design] * terms.scores[j] for j, design in enumerate(self.family.designs)]
        return np.vstack([of_scalars, *of_predictors]).T
