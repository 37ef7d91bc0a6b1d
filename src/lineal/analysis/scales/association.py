"""The correlation matrix that a factor analysis starts from, and whether it suits one."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Literal, get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.correlate import Rows
from lineal.analysis.describe.selection import is_quantitative, select_columns
from lineal.analysis.scales.items import item_answers, named_items
from lineal.analysis.scales.limits import stray_code
from lineal.analysis.scales.responses import SINGULAR, Responses, require_few_enough
from lineal.data.columns import Factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_source
from lineal.data.streams.source import needs_memory
from lineal.errors import LinealError, listing, require_choice, warn
from lineal.formula.labels import named_listing
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.numerics.arrays import Array
from lineal.numerics.factors.adequacy import ChiSquared, likelihood_ratio, sampling_adequacy
from lineal.numerics.factors.extraction import descending_eigen
from lineal.options import Names
from lineal.prose import console_only, say

CorrelationKind = Literal["pearson", "polychoric"]

MOST_CATEGORIES = 20


@dataclass(frozen=True)
class Association:
    """The correlations of some items.

    Attributes:
        frame: The data.
        responses: The answers that are used.
        rows: Whether missing answers are deleted "pairwise", or only "complete" rows are used.
        kind: The kind of correlation.
        matrix: The correlations.
        information: The reciprocal of the variance that each would have if the items were unrelated.
        notes: Sentences on how the items were chosen.
    """

    frame: Frame
    responses: Responses
    rows: Rows
    kind: CorrelationKind
    matrix: Array
    information: Array
    notes: list[str]

    @classmethod
    def of(cls, data: Data, columns: Names, kind: CorrelationKind, rows: Rows, fewest: int) -> "Association":
        """Correlate the named columns, or all that are numbers or labelled items."""
        require_choice("correlation", kind, get_args(CorrelationKind))
        if isinstance(columns, Integral):
            raise LinealError("Columns go by name. For a number to keep, use factors= in efa and components= in pca.")
        if as_source(data) is not None:
            raise needs_memory("A factor or component analysis")
        frame, names = select_columns(data, columns)
        require_few_enough(len(names))
        is_polychoric = kind == "polychoric"
        notes: list[str] = []
        if columns is None and (skipped := [name for name in names if not _is_item(frame, name, is_polychoric)]):
            names = [name for name in names if name not in skipped]
            notes.append(say("Left out, as not numeric: {}.", named_listing(skipped, frame.labels)))
        answers = {name: item_answers(frame, name, ranks=is_polychoric) for name in names}
        if len(names) < fewest:
            raise LinealError(f"At least {fewest} numeric columns are needed, and there are {len(names)}. Name more.")

        for name, values in answers.items():
            if doubt := stray_code(name, values):
                warn(doubt)
        responses = Responses.of(answers, rows)
        matrix = responses.correlations
        information = responses.counts - 1.0
        if is_polychoric:
            matrix, variances_kept = _polychoric(frame, responses)
            information *= np.outer(variances_kept, variances_kept)
        return cls(frame, responses, rows, kind, matrix, information, [*frame.reading_note, *notes])

    @property
    def names(self) -> list[str]:
        return self.responses.names

    @cached_property
    def eigen(self) -> tuple[Array, Array]:
        """The eigenvalues, from the largest down, and the eigenvectors."""
        return descending_eigen(self.matrix)

    @property
    def is_positive_definite(self) -> bool:
        return bool(self.eigen[0][-1] > SINGULAR)

    @property
    def is_indefinite(self) -> bool:
        """Whether no data could have all these correlations at once, as can happen when each is estimated alone."""
        return bool(self.eigen[0][-1] < -SINGULAR)

    def why_singular(self) -> str:
        """Say why the matrix has no inverse, and what to do about it."""
        if self.responses.n <= len(self.names):
            return f"{self.responses.n} people are too few for {len(self.names)} items. Use fewer items."
        weights = np.abs(self.eigen[1][:, -1])
        involved = [name for name, weight in zip(self.names, weights, strict=True) if weight > 1e-4 * weights.max()]
        return f"One of {listing(involved)} is determined by the rest, as a copy or a total would be. Leave it out."

    @cached_property
    def adequacy(self) -> tuple[float, Array]:
        """The Kaiser-Meyer-Olkin measure, and each item's own."""
        if not self.is_positive_definite:
            return math.nan, np.full(len(self.names), np.nan)
        return sampling_adequacy(self.matrix)

    @cached_property
    def sphericity(self) -> ChiSquared:
        """Bartlett's test. It is always of Pearson's correlations, as only they give it its distribution."""
        pearson = self.responses.correlations
        test = likelihood_ratio(pearson, np.eye(len(pearson)), self.responses.n_for_tests, 0)
        return test if np.linalg.eigvalsh(pearson)[0] > SINGULAR else test._replace(discrepancy=math.nan)


def _is_item(frame: Frame, name: str, ranks: bool) -> bool:
    column = frame.column(name)
    if not isinstance(column, Factor):
        return is_quantitative(column)
    refuse_numbers_stored_as_text(name, column)
    return column.scores is not None or (ranks and column.ordered)


def _polychoric(frame: Frame, responses: Responses) -> tuple[Array, Array]:
    from lineal.numerics.factors.polychoric import polychoric_correlations

    codes = []
    for name, column in zip(responses.names, responses.columns, strict=True):
        positions, categories = pd.factorize(column, sort=True)
        if len(categories) > MOST_CATEGORIES:
            raise LinealError(
                f"'{name}' has {len(categories):,} different values, and polychoric correlations are for ordered items "
                f"with up to {MOST_CATEGORIES}. Leave it out, or use correlation='pearson'."
            )
        codes.append(positions)
    matrix, variances_kept, perfect_pairs = polychoric_correlations(codes)
    if len(perfect_pairs):
        pair = named_items(frame, [responses.names[position] for position in perfect_pairs[0]])
        doubt = say("The answers to {} are perfectly ordered, so their polychoric correlation is unreliable.", pair)
        if len(perfect_pairs) > 1:
            doubt += say(" That is so of {} pairs in all.", len(perfect_pairs))
        warn(doubt + console_only(" Leave out an item that has a rare answer, or use correlation='pearson'."))
    return matrix, variances_kept
