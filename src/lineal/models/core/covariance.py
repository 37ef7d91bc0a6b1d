"""The estimates of a working model under a classical, robust or clustered covariance."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from lineal.errors import LinealError, require_choice, warn
from lineal.models.core.estimates import Estimates
from lineal.models.core.information import Information
from lineal.models.core.problem import Problem
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.sandwich import cluster_sums, row_meat
from lineal.numerics.linalg.triangular import triangular_factor

Vcov: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3"]
_FEW_CLUSTERS = 10


def checked_vcov(vcov: Vcov | None, clustered: bool) -> Vcov:
    kind = vcov or ("HC1" if clustered else "classical")
    require_choice("vcov", kind, get_args(Vcov))
    if clustered and kind not in ("HC0", "HC1"):
        raise LinealError(f"vcov={kind!r} cannot be combined with cluster=. Leave vcov out, or use 'HC0' or 'HC1'.")
    return kind


def estimates_of(fit: WorkingModel, problem: Problem, vcov: Vcov) -> Estimates:
    """Return the estimates, with the covariance asked for. A robust one costs a pass over the rows."""
    information = Information.of_solution(fit.solution)
    root = information.inverse * math.sqrt(fit.dispersion)
    classical = Estimates(problem.design.names, fit.solution.coef[:, 0], root, fit.df_dispersion, information)
    if vcov == "classical":
        return classical
    if not fit.df_residual:
        raise LinealError("Robust errors need more rows than coefficients. Use a smaller model.")
    if "cluster" in problem.options:
        return _clustered(classical, fit, problem, vcov)
    return _robust(classical, fit, problem, vcov)


def _scores(rows: Residuals) -> Array:
    """Each row's score is this number times its row of the design."""
    return rows.working if rows.working_weights is None else rows.working * rows.working_weights


def _robust(classical: Estimates, fit: WorkingModel, problem: Problem, vcov: Vcov) -> Estimates:
    """These are the estimators of White (1980) and of MacKinnon and White (1985)."""
    meat = np.zeros((0, fit.rank))
    for of_part in fit.each(problem, partial(_meat_of_rows, vcov)):
        meat = triangular_factor(np.vstack([meat, of_part]))
    if vcov == "HC1":
        meat = meat * math.sqrt(fit.n / fit.df_residual)
    root = classical.information.inverse @ meat.T
    return replace(classical, root=root, robust_method=f"{vcov} robust standard errors")


def _meat_of_rows(vcov: Vcov, rows: Residuals) -> Array:
    scores = _scores(rows)
    if vcov in ("HC2", "HC3"):
        if (rows.leverage == 1).any():
            index = rows.problem.model.index[int(rows.leverage.argmax())]
            raise LinealError(
                f"{vcov} is undefined, as the row at index {index} has leverage 1: it alone fixes a coefficient. "
                "Merge its level with another, drop it, or use vcov='HC1'."
            )
        scores = scores / (np.sqrt(1 - rows.leverage) if vcov == "HC2" else 1 - rows.leverage)
    return row_meat(rows.problem.matrix, scores, rows.whitener)


@dataclass(frozen=True)
class _ClusterSums:
    names: Sequence[str]
    sums: Array


def _sums_of_part(rows: Residuals) -> _ClusterSums:
    clusters = rows.problem.groups("cluster")
    sums = cluster_sums(rows.problem.matrix, _scores(rows), rows.whitener, clusters.codes, len(clusters.levels))
    met = np.unique(clusters.codes[rows.counted])
    return _ClusterSums([clusters.levels[code] for code in met.tolist()], sums[met])


def _merged_sums(parts: Iterable[_ClusterSums], rank: int) -> Array:
    totals = np.zeros((0, rank))
    places: dict[str, int] = {}
    for part in parts:
        where = [places.setdefault(name, len(places)) for name in part.names]
        if len(places) > len(totals):
            totals = np.vstack([totals, np.zeros((len(places) - len(totals), rank))])
        totals[where] += part.sums
    return totals


def _clustered(classical: Estimates, fit: WorkingModel, problem: Problem, vcov: Vcov) -> Estimates:
    """This is the estimator of Liang and Zeger (1986)."""
    sums = _merged_sums(fit.each(problem, _sums_of_part), fit.rank)
    count = len(sums)
    if count < 2:
        raise LinealError("cluster has only one group. Clustered errors need several; name another column.")
    if count < _FEW_CLUSTERS:
        warn(f"With only {count} clusters, clustered errors tend to be too small. Treat the tests with caution.")
    factor = count / (count - 1)
    if vcov == "HC1":
        factor *= (fit.n - 1) / fit.df_residual
    source = problem.options["cluster"]
    by = f" by {source}" if isinstance(source, str) else ""
    return replace(
        classical,
        root=classical.information.inverse @ triangular_factor(sums).T * math.sqrt(factor),
        degrees=math.inf if fit.df_dispersion == math.inf else count - 1,
        robust_method=f"standard errors clustered{by} ({count:,} clusters)",
    )
