"""Predictions that include the random effects of each row's groups."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError, counted, listing, warn
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import complete_rows
from lineal.formula.random_design import GroupingDesign, groups_of
from lineal.models.core.predicting import (
    LinearPrediction,
    Rows,
    index_of,
    matrix_and_offset,
    spread_along,
    with_incomplete_rows,
)
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.random_part import effect_columns, groups_in
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.distributions.tails import t_critical


@dataclass(frozen=True)
class _Placed:
    """Some rows' groups among the fitted ones, and their k × n internal columns.

    A row of a new group has the code 0 and is not `is_known`. A row that lacks a value has NaN in its columns.
    """

    codes: Array
    is_known: Array
    columns: Array

    @property
    def known_columns(self) -> Array:
        return np.asarray(self.columns * self.is_known)


@dataclass(frozen=True, eq=False)
class NewGroupVariance:
    """The variance of a new response from new groups: that of their effects, and the `residual` variance."""

    designs: Sequence[GroupingDesign]
    roots: Sequence[Array]
    residual: Callable[[Rows, Array], Array | float]

    def __call__(self, rows: Rows, means: Array) -> Array:
        variance = np.zeros(len(means)) + self.residual(rows, means)
        for grouping, root in zip(self.designs, self.roots, strict=True):
            for design, span in zip(grouping.designs, grouping.term_spans, strict=True):
                matrix, _ = matrix_and_offset(design, rows)
                variance += with_incomplete_rows(matrix.squared_norms(design.padded(root[span])), matrix, rows)
        return variance


@dataclass(frozen=True, eq=False)
class GroupPrediction:
    """Predicts each row's mean in its own groups.

    The error is that of Xβ̂ + Zb̂ about Xβ + Zb, at the estimated variances. A new group's effects are predicted by
    zero, so their whole variance joins it. An interval has the degrees of freedom of the row's fixed part.

    Attributes:
        fixed: The prediction of the fixed part, on the scale of the link, and with the level of the intervals.
        effects: The random effects.
    """

    fixed: LinearPrediction
    effects: FittedEffects

    def linearised(self, rows: Rows) -> tuple[Array, Array, Array]:
        """Return η, its change along each column of the estimates' root, and its whole variance."""
        placed = self._placed(rows)
        eta = self.fixed.eta(rows) + self._combined(placed, self.effects.modes[:, None])[:, 0]
        spread = spread_along(self.fixed.predictor, self.fixed.estimates.root, rows)
        spread -= self._combined(placed, self.effects.coupling)
        variance = row_norms(spread) ** 2 + self._conditional_variance(placed)
        variance[np.isnan(eta)] = np.nan
        return eta, spread, variance

    def __call__(self, rows: Rows) -> pd.DataFrame:
        eta, _, variance = self.linearised(rows)
        predictor = self.fixed.predictor
        columns = {"estimate": eta, "std_error": np.sqrt(variance)}
        if self.fixed.level is not None:
            if self.fixed.new_variance is not None:
                variance += self.fixed.new_variance(rows, eta)
            df = self.fixed.df(matrix_and_offset(predictor.design, rows)[0], rows)
            df = np.where(np.isnan(df), np.inf, df)  # A row whose fixed columns are all zero has no df.
            margin = t_critical(self.fixed.level, df) * np.sqrt(variance)
            columns["conf_low"] = eta - margin
            columns["conf_high"] = eta + margin
        if predictor.scale.is_link:
            columns = predictor.scale.back(columns)
        return pd.DataFrame(columns, index_of(rows), copy=False)

    def _combined(self, placed: list[_Placed], effects: Array) -> Array:
        """Return Z times columns of effects."""
        total = np.zeros((len(placed[0].codes), effects.shape[1]))
        for rows, part in zip(placed, self.effects.part.structure.split(effects), strict=True):
            for j, column in enumerate(rows.known_columns):
                total += column[:, None] * part[rows.codes, j]
        return total

    def _conditional_variance(self, placed: list[_Placed]) -> Array:
        """Return the variance of Zb given the data and the coefficients."""
        effects = self.effects
        variance = np.zeros(len(placed[0].codes))
        for rows, root in zip(placed, effects.internal_roots, strict=True):
            variance += row_norms(rows.columns.T @ root) ** 2 * ~rows.is_known
        for position, pair in enumerate(effects.part.structure.pairs):
            first = placed[pair.first]
            second = placed[pair.second]
            both = np.flatnonzero(first.is_known & second.is_known)
            blocks = effects.sigma**2 * effects.factor.covariances_of(position, first.codes[both], second.codes[both])
            forms = np.einsum("ri,irs,si->i", first.columns[:, both], blocks, second.columns[:, both])
            variance[both] += forms if pair.first == pair.second else 2 * forms
        return np.asarray(np.maximum(variance, 0))

    @cached_property
    def _positions(self) -> list[dict[tuple[str, ...], int]]:
        return [dict(zip(groups.keys, itertools.count())) for groups in self.effects.part.groups]

    def _placed(self, rows: Rows) -> list[_Placed]:
        return [self._placed_in(index, rows) for index in range(len(self.effects.part.designs))]

    def _placed_in(self, index: int, rows: Rows) -> _Placed:
        design = self.effects.part.designs[index]
        if isinstance(rows, Frame):
            self._require_columns(index, rows)
            scope = Scope(rows, self.fixed.predictor.design.memory)
            variables = {node: scope.variable(node) for node in (*design.factors, *design.slope_variables)}
            complete, _ = complete_rows(rows, variables, {}, is_new_data=True)
            groups = groups_of(design.factor_values(variables, complete))
            found = design.columns(variables, len(groups.codes), complete)
            n_rows = rows.n_rows
        else:
            complete = None
            groups = groups_in(rows, design)
            found = effect_columns(rows, design)
            n_rows = rows.n_rows

        known = self._positions[index]
        positions = groups.positions_among(known)
        if isinstance(rows, Frame) and (positions < 0).any():
            new = [label for label, key in zip(groups.labels, groups.keys, strict=True) if key not in known]
            warn(
                f"'{design.name}' has {counted(len(new), 'new group')} ({listing(new, 3)}), predicted as an average "
                "group, with the variance between groups added to the error."
            )
        where = slice(None) if complete is None else complete
        codes = np.full(n_rows, -1)
        codes[where] = positions
        columns = np.full((len(found), n_rows), np.nan)
        columns[:, where] = self.effects.part.structure.groupings[index].transform.T @ found
        return _Placed(np.maximum(codes, 0), codes >= 0, columns)

    def _require_columns(self, index: int, frame: Frame) -> None:
        design = self.effects.part.designs[index]
        memory = self.fixed.predictor.design.memory
        nodes = [part for node in (*design.factors, *design.slope_variables) for part in node.walk()]
        absent = [
            node.value for node in nodes if node.kind == "name" and node.text in memory and node.value not in frame
        ]
        if absent:
            raise LinealError(
                f"The new data lacks {listing(dict.fromkeys(absent))}, which the random effects need. Add it, or "
                "predict for an average group with random=False."
            )
