"""This module takes a generalised linear mixed model from the fit without random effects to its own maximum."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.mixed.laplace import LaplacePoint, MarginalDeviance
from lineal.numerics.mixed.laplace_modes import Conditional, Expansion
from lineal.numerics.mixed.optimiser import Optimum, descend, minimise, tried

_MOST_SHRINKINGS = 12
_FEW_ROWS = 5_000
_BETTER = 1e-7
_ERRORS_PER_UNIT = 10  # Like a variance's, a coefficient's unit in the search is several standard errors.
_FLAT = 1e-6  # A variance parameter with less curvature than this has no bearing on the coefficients.


def maximised(deviance: MarginalDeviance, most_starting_sd: float) -> Optimum[LaplacePoint] | None:
    """Minimise a deviance whose coordinates of zero are the fit without random effects.

    The optimum's objective has rescaled coordinates. There is none if impossible means bar the way.
    """
    structure = deviance.layout.structure
    zeros = [np.zeros((grouping.width, grouping.width)) for grouping in structure.groupings]
    pooled = Conditional(deviance.layout, zeros, deviance.losses, deviance.fixed.start).at(np.zeros(structure.size))
    roots = _starting_roots(pooled, most_starting_sd)
    extras = np.concatenate([np.zeros(deviance.fixed.size), deviance.losses.parameters])
    for _ in range(_MOST_SHRINKINGS):
        try:
            start = deviance(roots, extras)
        except np.linalg.LinAlgError:
            roots = [root / 3 for root in roots]
            continue
        resolutions = [min(each, most_starting_sd) for each in start.mode.products.resolutions()]
        try:
            found = minimise(_rescaled(deviance, start), structure, resolutions, roots, extras)
        except np.linalg.LinAlgError:  # The search has run so close to an impossible mean that it has no Hessian.
            return None
        return _best_of_other_starts(found, most_starting_sd)
    return None


def _best_of_other_starts(best: Optimum[LaplacePoint], most_sd: float) -> Optimum[LaplacePoint]:
    """Search again from small and from large variances if the first search failed, or few rows led it to a boundary.

    No start is huge, for there the approximation has minima that the true deviance of binary outcomes has not.
    """
    chart = best.chart
    if best.converged and not (chart.is_singular and len(best.point.mode.eta) <= _FEW_ROWS):
        return best
    for size in (0.1, 10):
        sds = [min(size * resolution, most_sd) for resolution in chart.resolutions]
        start = tried(best, chart.at([sd * np.eye(len(root)) for sd, root in zip(sds, chart.roots, strict=True)]))
        if start is None:
            continue
        with suppress(np.linalg.LinAlgError):
            found = descend(start, rival=best if best.converged else None)
            margin = _BETTER if best.converged else -_BETTER
            if found.converged and found.point.value < best.point.value - margin:
                best = found
    return best


def _starting_roots(pooled: Expansion, most_sd: float) -> list[Array]:
    """Estimate each covariance by moments. A group's score has the variance I + IGI, where I is its information."""
    scores = pooled.conditional.layout.structure.split(pooled.score)
    products = pooled.products
    roots = []
    for index, (sizes, resolution) in enumerate(zip(products.group_sizes, products.resolutions(), strict=True)):
        excess = np.einsum("jr,jr->r", scores[index], scores[index]) - np.einsum("jrr->r", products.blocks[index])
        variances = np.maximum(excess / (sizes @ sizes), resolution**2 / 4)
        roots.append(np.diag(np.minimum(np.sqrt(variances), most_sd)))
    return roots


def _rescaled(deviance: MarginalDeviance, start: LaplacePoint) -> MarginalDeviance:
    """Return the same deviance in coordinates that are about uncorrelated, and have equal errors."""
    steps = deviance.fixed.steps
    values, vectors = np.linalg.eigh(steps.T @ start.basis_information @ steps)
    sizes = np.maximum(np.abs(values), 1e-14 * np.abs(values).max(initial=0))
    return replace(deviance, fixed=replace(deviance.fixed, steps=steps @ vectors * (_ERRORS_PER_UNIT / np.sqrt(sizes))))


def at_point(optimum: Optimum[LaplacePoint], roots: Sequence[Array], extras: Array) -> Optimum[LaplacePoint]:
    """Return an optimum at a point that is as good, with its mode found afresh."""
    chart = optimum.chart.at(roots, extras)
    return replace(optimum, chart=chart, point=optimum.objective(chart.roots, extras))


def coordinate_covariance_root(optimum: Optimum[LaplacePoint], size: int) -> Array | None:
    """Return a root of the covariance of the fixed part's `size` coordinates, from the Hessian in all the parameters.

    There is none if the deviance does not rise in every direction that moves them.
    """
    try:
        information = optimum.hessian / 2
    except np.linalg.LinAlgError:
        return None
    own, others_root = _given_own(optimum, size)
    shared = information[own] @ others_root
    values, vectors = np.linalg.eigh(information[np.ix_(own, own)] - shared @ shared.T)
    return np.asarray(vectors / np.sqrt(values)) if values.min(initial=math.inf) > 0 else None


def _given_own(optimum: Optimum[LaplacePoint], size: int) -> tuple[Array, Array]:
    """Return the positions of the fixed part's coordinates, and a root of the covariance of all, given those."""
    information = optimum.hessian / 2
    first = optimum.chart.structure.n_parameters
    own = np.arange(first, first + size)
    others = np.delete(np.arange(len(information)), own)
    values, vectors = np.linalg.eigh(information[np.ix_(others, others)])
    is_curved = values > _FLAT
    root = np.zeros((len(information), np.count_nonzero(is_curved)))
    root[others] = vectors[:, is_curved] / np.sqrt(values[is_curved])
    return own, root


def covariance_errors(optimum: Optimum[LaplacePoint], own_root: Array) -> list[Array]:
    """Return each grouping's stack of the changes in G that independent standard normal errors make.

    The first errors are those that move the fixed part's coordinates by the columns of `own_root`. The variances follow
    them by their regression on those coordinates, and the remaining errors move the variances alone.
    """
    own, others_root = _given_own(optimum, len(own_root))
    following = -others_root @ (others_root.T @ optimum.hessian[:, own] / 2) @ own_root
    root = np.hstack([following, others_root])
    parts = zip(optimum.chart.structure.parameter_spans, optimum.chart.directions, strict=True)
    return [np.einsum("pr,pab->rab", root[span], directions) for span, directions in parts]
