"""The estimates of a working model under a classical, robust or clustered covariance."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.errors import LinealError, listing, warn
from lineal.models.core.clustered import clustered_estimates
from lineal.models.core.design_based import design_based_estimates
from lineal.models.core.estimates import Estimates
from lineal.models.core.information import Information
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.core.row_scores import LeveragedRows, RowScores, ScoredRows
from lineal.models.core.vcov_options import NeweyWest, Vcov
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.autocorrelation import automatic_lag, bartlett_meat, prewhitened
from lineal.numerics.linalg.sandwich import row_meat
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.numerics.vector_glm.working_rows import adjusted_scores


def estimates_of(fit: WorkingModel, problem: Problem, vcov: Vcov) -> Estimates:
    """Return the estimates, with the covariance asked for. A robust one costs a pass over the rows."""
    information = Information.of_solution(fit.solution)
    root = information.inverse * math.sqrt(fit.dispersion)
    classical = Estimates(problem.design.names, fit.solution.coef[:, 0], root, fit.df_dispersion, information)
    return estimates_from_scores(classical, fit, problem, vcov)


def estimates_from_scores(
    classical: Estimates, fit: WorkingModel | RowScores, problem: Problem, vcov: Vcov, n_intercepts: int = 1
) -> Estimates:
    """Give a model's own estimates the covariance that was asked for, or that of a survey's design."""
    if vcov == "classical":
        return classical
    if fit.df_residual <= 0 or not fit.rank:
        raise LinealError("Robust errors need some coefficients, and more rows than those. Change the model's terms.")
    if problem.sampling is not None:
        robust = design_based_estimates(
            classical, problem.sampling, fit.on(problem.loaded()).cluster_sums, n_intercepts
        )
    elif "cluster" in problem.options:
        robust = clustered_estimates(classical, fit, problem, vcov)
    elif isinstance(vcov, NeweyWest):
        assert isinstance(fit, WorkingModel)
        robust = _newey_west(classical, fit.on(problem.loaded("Newey and West's covariance")), vcov)
    else:
        robust = _robust(classical, fit, problem, vcov)
    robust = replace(robust, model_sd=math.sqrt(fit.dispersion))
    robust = replace(robust, failure=classical.failure, divergence=classical.divergence, flat_root=classical.flat_root)
    robust = replace(robust, doubts=(*robust.doubts, *_zero_variance_note(robust, problem)))
    for doubt in robust.doubts:
        warn(doubt)
    return robust


def _zero_variance_note(estimates: Estimates, problem: Problem) -> list[str]:
    values, errors = estimates.coefficients()
    has_none = np.flatnonzero(np.isnan(errors) & np.isfinite(values))  # Aliasing and separation have their own notes.
    if not len(has_none):
        return []
    names = listing((estimates.names[j] for j in has_none.tolist()), 4)
    if problem.sampling is not None:
        return [
            f"The design-based variance of {names} is zero, so there is no test: each rests on one cluster, or is "
            "fixed by the design. Merge the levels concerned."
        ]
    return [
        f"The robust variance of {names} is zero, so there is no test: each rests on one cluster or row. Cluster by "
        "something coarser than the model's own groups, or use classical errors."
    ]


def _newey_west(classical: Estimates, rows: Residuals, options: NeweyWest) -> Estimates:
    fit = rows.fit
    if options.lag is not None and options.lag >= fit.n - 1:
        raise LinealError(f"lag={options.lag} is too long for {fit.n} rows. Leave it out to have it chosen.")
    if options.prewhite and fit.n <= 2 * fit.rank + 1:
        raise LinealError("There are too few rows for prewhitening. Use vcov=li.newey_west(prewhite=False).")
    scores = (rows.problem.matrix.times(rows.whitener) * rows.scores[:, None])[rows.counted]
    recolouring = np.eye(fit.rank)
    if options.prewhite:
        scores, recolouring = prewhitened(scores)
    lag = options.lag
    if lag is None:  # The lag suits the sum of the slopes' scores, in the data's own units.
        first = int(rows.problem.design.terms.intercept and fit.rank > 1)
        lag = automatic_lag(scores @ fit.solution.factor[:, first:].sum(axis=1), fit.n, is_prewhitened=options.prewhite)
    root = classical.information.inverse @ (bartlett_meat(scores, lag) @ recolouring).T
    details = f"lag {lag}, prewhitened" if options.prewhite else f"lag {lag}"
    return replace(classical, root=root, robust_method=f"Newey-West standard errors ({details})")


def _robust(classical: Estimates, fit: WorkingModel | RowScores, problem: Problem, vcov: Vcov) -> Estimates:
    """These are the estimators of White (1980) and of MacKinnon and White (1985)."""
    meat = np.zeros((0, fit.rank))
    for of_part in fit.each(problem, partial(_meat_of_rows, vcov)):
        meat = triangular_factor(np.vstack([meat, of_part]))
    if vcov == "HC1":
        meat = meat * math.sqrt(fit.n / fit.df_residual)
    root = classical.information.inverse @ meat.T
    return replace(classical, root=root, robust_method=f"{vcov} robust standard errors")


def _meat_of_rows(vcov: Vcov, rows: Residuals | ScoredRows) -> Array:
    if isinstance(rows, LeveragedRows):
        return _adjusted_meat(vcov, rows)
    if isinstance(rows, ScoredRows):
        return rows.meat()
    scores = rows.scores
    if vcov in ("HC2", "HC3"):
        if (rows.leverage == 1).any():
            raise _full_leverage(vcov, rows.problem, int(rows.leverage.argmax()))
        scores = scores / (np.sqrt(1 - rows.leverage) if vcov == "HC2" else 1 - rows.leverage)
    return row_meat(rows.problem.matrix, scores, rows.whitener)


def _adjusted_meat(vcov: Vcov, rows: LeveragedRows) -> Array:
    """HC2 and HC3, where a row's leverage is a matrix."""
    roots = []
    for span, basis, residuals in rows.working_spans():
        scores = adjusted_scores(basis, residuals, 0.5 if vcov == "HC2" else 1)
        if np.isnan(scores).any():
            raise _full_leverage(vcov, rows.problem, span.start + int(np.isnan(scores[:, 0]).argmax()))
        roots.append(triangular_factor(scores))
    return triangular_factor(np.vstack(roots))


def _full_leverage(vcov: Vcov, problem: LoadedProblem, position: int) -> LinealError:
    return LinealError(
        f"{vcov} is undefined, as the row at index {problem.model.index[position]} has leverage 1: it alone fixes a "
        "coefficient. Merge its level with another, drop it, or use vcov='HC1'."
    )
