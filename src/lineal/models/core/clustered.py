"""Covariances that allow for any correlation within clusters, in one way or several."""

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.errors import LinealError
from lineal.formula.labels import named_expression
from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.models.core.problem import Problem
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.core.row_scores import LeveragedRows, RowScores, ScoredRows
from lineal.models.core.vcov_options import Vcov, cluster_roles
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.bias_reduced import BiasReduced, ClusterBatch, reduced_clusters
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.prose import join, say

Roles = tuple[str, ...]  # The clusters are the cells of these per-row options.
_FEW_CLUSTERS = 10


@dataclass(frozen=True)
class _BellMcCaffrey:
    """Each contrast's degrees of freedom. With several ways of clustering, it has the least of theirs."""

    ways: Sequence[BiasReduced]
    to_basis: Array

    def __call__(self, contrasts: Array) -> Array:
        return np.asarray(np.fmin.reduce([way.df(contrasts @ self.to_basis) for way in self.ways]))

    def wishart_df(self, contrasts: Array) -> float:
        return float(np.fmin.reduce([way.wishart_df(contrasts @ self.to_basis) for way in self.ways]))


class _BiasReducedEstimates(Estimates):
    def referred(self, chi_squared: float, contrasts: Array) -> JointTest:
        """The Wald statistic is taken as Hotelling's T², which for one contrast is the t test."""
        assert isinstance(self.degrees, _BellMcCaffrey)
        df = math.nan if math.isnan(chi_squared) else self.degrees.wishart_df(contrasts)
        return JointTest.of_hotelling(chi_squared, len(contrasts), df)


def clustered_estimates(classical: Estimates, fit: WorkingModel | RowScores, problem: Problem, vcov: Vcov) -> Estimates:
    """HC0 and HC1 are the estimator of Liang and Zeger (1986).

    Several ways are combined by inclusion and exclusion (Cameron, Gelbach and Miller, 2011).
    """
    roles = cluster_roles(problem)
    cells = [cell for size in range(1, len(roles) + 1) for cell in itertools.combinations(roles, size)]
    by_cell = _gathered(fit, problem, cells, keeps_rows=vcov == "CR2")
    counts = [sum(len(batch.codes) for batch in batches) for batches in by_cell]
    if min(counts) < 2:
        raise LinealError("cluster has only one group. Clustered errors need several; name another column.")
    fewest = min(counts[: len(roles)])
    inverse = classical.information.inverse
    doubts = []
    kind = Estimates
    degrees: float | _BellMcCaffrey
    if vcov == "CR2":
        reduced = [BiasReduced(batches) for batches in by_cell]
        scores = [each.scores for each in reduced]
        degrees = _BellMcCaffrey(reduced[: len(roles)], inverse)
        kind = _BiasReducedEstimates
    else:
        small_sample = (fit.n - 1) / fit.df_residual if vcov == "HC1" else 1
        scores = [
            batches[0].rows[:, 0] * math.sqrt(small_sample * count / (count - 1))
            for batches, count in zip(by_cell, counts, strict=True)
        ]
        degrees = math.inf if fit.df_dispersion == math.inf else fewest - 1
        if fewest < _FEW_CLUSTERS:
            doubts.append(f"With only {fewest} clusters, {vcov} errors tend to be too small. Leave vcov out, for CR2.")
    meat, is_repaired = _combined(scores, cells)
    method = _method_words(problem, roles, counts, vcov)
    if is_repaired:
        method += ", with the covariance's negative eigenvalues set to zero"
    estimates = kind(classical.names, classical.coef, inverse @ meat.T, degrees, classical.information, method)
    return replace(estimates, doubts=tuple(doubts))


def _combined(scores: Sequence[Array], cells: Sequence[Roles]) -> tuple[Array, bool]:
    """Return a root of the meat, and whether the meat had to be made positive semidefinite to have one."""
    if len(cells) == 1:
        return triangular_factor(scores[0]), False
    meat = sum((-1) ** (len(cell) + 1) * each.T @ each for each, cell in zip(scores, cells, strict=True))
    values, vectors = np.linalg.eigh(meat)
    return (vectors * np.sqrt(np.maximum(values, 0))).T, bool(values[0] < -1e-10 * values[-1])


def _method_words(problem: Problem, roles: Sequence[str], counts: Sequence[int], vcov: Vcov) -> str:
    sources = [problem.options[role] for role in roles]
    names = [named_expression(source, problem.frame.labels) for source in sources if isinstance(source, str)]
    by = say(" by {}", join(" and ", names)) if len(names) == len(sources) else ""
    sizes = " and ".join(f"{count:,}" for count in counts[: len(roles)])
    df = say(" and Bell-McCaffrey df") if vcov == "CR2" else ""
    return say("{} standard errors clustered{} ({} clusters){}", str(vcov), by, sizes, df)


@dataclass(frozen=True)
class _PartClusters:
    """One part's share of each cluster. `names` tell the same cluster in different parts."""

    names: Sequence[Hashable]
    batches: list[ClusterBatch]


def _gathered(
    fit: WorkingModel | RowScores, problem: Problem, cells: Sequence[Roles], *, keeps_rows: bool
) -> list[list[ClusterBatch]]:
    """Make one pass for each cluster's reduced rows, or else for its sum of scores as a single row."""
    parts = fit.each(problem, partial(_clusters_of_part, cells, keeps_rows, problem.is_streamed))
    if not problem.is_streamed:
        return [clusters.batches for clusters in next(parts)]
    totals: list[list[ClusterBatch]] = [[] for _ in cells]
    codes_by_name: list[dict[Hashable, int]] = [{} for _ in cells]
    for part in parts:
        for i, (clusters, code_of) in enumerate(zip(part, codes_by_name, strict=True)):
            codes = np.array([code_of.setdefault(name, len(code_of)) for name in clusters.names], int)
            renumbered = [replace(batch, codes=codes[batch.codes]) for batch in clusters.batches]
            totals[i] = _merged([*totals[i], *renumbered], len(code_of), keeps_rows)
    return totals


def _merged(batches: list[ClusterBatch], n_clusters: int, keeps_rows: bool) -> list[ClusterBatch]:
    if not batches:
        return []
    width = batches[0].rows.shape[2]
    codes = np.concatenate([batch.codes.repeat(batch.rows.shape[1]) for batch in batches])
    rows = np.concatenate([batch.rows.reshape(-1, width) for batch in batches])
    if keeps_rows:
        is_kept = np.asarray(rows.any(axis=1))  # Padding is dropped, but never the whole of a cluster.
        is_kept[np.unique(codes, return_index=True)[1]] = True
        return reduced_clusters(partial(np.take, rows[is_kept], axis=0), codes[is_kept], width)
    sums = np.zeros((n_clusters, width))
    np.add.at(sums, codes, rows)
    return [ClusterBatch(np.arange(n_clusters), sums[:, None])]


def _clusters_of_part(
    cells: Sequence[Roles], keeps_rows: bool, named: bool, rows: Residuals | ScoredRows
) -> list[_PartClusters]:
    counted = np.arange(rows.problem.n_rows)[rows.counted]
    factors = {role: rows.problem.groups(role) for role in cells[-1]}
    found = []
    for cell in cells:
        codes = np.zeros(rows.problem.n_rows, np.int64)
        for role in cell:
            codes = _renumbered(codes * len(factors[role].levels) + factors[role].codes, counted)
        names = []
        if named:
            exemplars = counted[np.unique(codes[counted], return_index=True)[1]]
            levels = [np.array(factors[role].levels, object)[factors[role].codes[exemplars]] for role in cell]
            names = list(zip(*levels, strict=True))
        if not len(counted):
            batches = []
        elif keeps_rows and isinstance(rows, LeveragedRows):
            rows_at = partial(rows.basis_and_residual, counted)
            batches = reduced_clusters(rows_at, codes[counted].repeat(rows.depth), rows.fit.rank + 1)
        elif keeps_rows:
            assert isinstance(rows, Residuals)
            rows_at = partial(_basis_and_residual, rows, rows.weighted, counted)
            batches = reduced_clusters(rows_at, codes[counted], rows.fit.rank + 1)
        else:
            count = int(codes.max()) + 1
            sums = rows.cluster_sums(codes, count)
            batches = [ClusterBatch(np.arange(count), sums[:, None])]
        found.append(_PartClusters(names, batches))
    return found


def _renumbered(codes: Array, counted: Array) -> Array:
    """Number from 0 the clusters that have a row of some weight. The others, whose scores are zero, join the first."""
    if codes.max(initial=0) >= 4 * len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    is_met = np.bincount(codes[counted], minlength=codes.max(initial=0) + 1) > 0
    return np.asarray(np.where(is_met, is_met.cumsum() - 1, 0)[codes])


def _basis_and_residual(rows: Residuals, residuals: Array, counted: Array, positions: Array) -> Array:
    """Return the weighted orthonormal basis and residual on some of the rows that count."""
    positions = counted[positions]
    values = rows.orthonormal_rows(positions, spare_columns=1)
    values[:, -1] = residuals[positions]
    return values
