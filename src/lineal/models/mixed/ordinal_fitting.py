"""Reaching the maximum of a cumulative link mixed model.

The fit without random effects has a point of centred thresholds and of slopes on an orthonormal basis. The search has
the coefficients of a constant and that basis, which give η less the first threshold, and then the other thresholds'
distances from the first.
"""

import math
from dataclasses import replace

import numpy as np

from lineal.errors import LinealError, warnings_held
from lineal.models.categorical.ordinal import OrdinalModel
from lineal.models.categorical.vector_fit import VectorFit
from lineal.models.core.estimates import Estimates
from lineal.models.core.problem import LoadedProblem
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.glmer_fitting import MixedMaximum
from lineal.models.mixed.glmer_steps import (
    SEPARATED,
    approximation_doubt,
    convergence_failure,
    covariance_root,
    marginal_deviance,
    refuse_constant_groups,
    refuse_quadrature,
    refuse_unidentified,
    unseparated_directions,
)
from lineal.models.mixed.random_part import RandomPart
from lineal.numerics.arrays import Array
from lineal.numerics.glm.links import LINKS
from lineal.numerics.linalg.triangular import invert_upper
from lineal.numerics.mixed.laplace import FixedPart, LaplacePoint, MarginalDeviance
from lineal.numerics.mixed.laplace_search import at_point, maximised
from lineal.numerics.mixed.optimiser import Optimum
from lineal.numerics.mixed.ordinal_losses import OrdinalLosses
from lineal.numerics.runtime.parallel import one_blas_thread
from lineal.numerics.vector_glm.rows import Rows
from lineal.numerics.vector_glm.sums import RowsAt


def pooled_fit(problem: LoadedProblem, link: str) -> OrdinalModel:
    """Fit the model without random effects, which reads the categories and finds any aliasing or separation."""
    with warnings_held():
        return OrdinalModel.fitted_to(problem, "classical", link)


def fit_ordinal(pooled: OrdinalModel, part: RandomPart, link: str, n_nodes: int) -> MixedMaximum:
    problem = pooled.problem.loaded()
    start = pooled.vector_fit
    rows = start.likelihood.source
    assert isinstance(rows, Rows)
    refuse_quadrature(part, n_nodes)
    refuse_constant_groups(problem, part, rows.y, rows.case_weights)
    with one_blas_thread:
        basis, eta, losses = _starting_rows(start, rows, link)
        refuse_unidentified(part, basis, rows.weights, rows.y if rows.case_weights.max() <= 1 else None)
        free, held = _directions(start, basis, losses.derivatives(eta).second, pooled.estimates.failure)
        optimum = _optimum(marginal_deviance(part, losses, FixedPart(eta, basis, free), n_nodes))
        return _maximum_at(optimum, pooled, part, held, approximation_doubt(optimum, n_nodes))


def _starting_rows(start: VectorFit, rows: Rows, link: str) -> tuple[Array, Array, OrdinalLosses]:
    """Return the search's basis, and the predictor and the losses of the fit without random effects."""
    coordinates = start.likelihood.coordinates
    thresholds = start.optimum.point[: coordinates.family.n_scalars]
    at_start = RowsAt(coordinates, start.optimum.point, rows)
    blocks = at_start.blocks(slice(None))
    eta = at_start.etas(slice(None), blocks)[0] - thresholds[0]
    basis = np.vstack([np.ones(len(eta)), blocks[0]]) / math.sqrt(start.likelihood.weight)
    return basis, eta, OrdinalLosses(rows.y, rows.weights, LINKS[link], thresholds[1:] - thresholds[0])


def _to_point(start: VectorFit) -> Array:
    """Return the matrix from a change in the search's parameters to one in the point."""
    coordinates = start.likelihood.coordinates
    count = coordinates.family.n_scalars
    width = coordinates.rank - count + 1
    matrix = np.zeros((coordinates.rank, coordinates.rank))
    matrix[:count, 0] = -1
    matrix[count:, 1:width] = np.eye(width - 1)
    matrix /= math.sqrt(start.likelihood.weight)
    matrix[1:count, width:] = np.eye(count - 1)
    return matrix


def _directions(start: VectorFit, basis: Array, weights: Array, separation: str) -> tuple[Array, Array]:
    """Hold the directions that separate some rows, unless they also draw the thresholds apart."""
    if start.optimum.drift is None:
        return np.eye(len(basis)), np.zeros((len(basis), 0))
    free, held = unseparated_directions(basis, weights, separation)
    curvatures = np.linalg.eigvalsh(start.optimum.information / start.likelihood.weight)
    thresholds = start.optimum.drift[: start.likelihood.coordinates.family.n_scalars]
    if np.ptp(thresholds) > 1e-3 and np.count_nonzero(curvatures < SEPARATED):
        raise LinealError(f"{separation} A threshold is infinitely far from the next, so glmer cannot go on.")
    return free, held


def _optimum(deviance: MarginalDeviance) -> Optimum[LaplacePoint]:
    optimum = maximised(deviance, 1.0)
    if optimum is None:
        raise LinealError("The fit did not converge. Merge rare categories, or simplify the random terms.")
    return at_point(optimum, optimum.chart.roots, optimum.extras)


def _maximum_at(
    optimum: Optimum[LaplacePoint], pooled: OrdinalModel, part: RandomPart, held: Array, doubts: list[str]
) -> MixedMaximum:
    start = pooled.vector_fit
    point = optimum.point
    steps = point.deviance.fixed.steps
    width, size = steps.shape
    to_point = _to_point(start)
    from_extras = np.hstack([to_point[:, :width] @ steps, to_point[:, width:]])
    change = optimum.extras.copy()
    change[size:] -= point.deviance.losses.parameters
    from_held = to_point[:, :width] @ held
    root = np.hstack([from_extras @ covariance_root(optimum, len(change)), from_held])
    precision_root = np.linalg.inv(root)
    moved = replace(
        start.optimum, point=start.optimum.point + from_extras @ change, information=precision_root.T @ precision_root
    )
    information = replace(start, optimum=moved).information

    failures = [*filter(None, [pooled.estimates.failure]), *convergence_failure(optimum)]
    estimates = Estimates(
        names=pooled.estimates.names,
        coef=moved.coef,
        root=information.inverse,
        degrees=math.inf,
        model_information=information,
        failure=failures[0] if failures else "",
        divergence=moved.divergence,
    )
    point_root = invert_upper(moved.information_root)
    of_thresholds = point.mode.conditional.losses.parameter_information(point.mode.eta)
    assert of_thresholds is not None
    coupling = np.hstack([point.coupling, point.parameter_coupling(of_thresholds.with_eta)])
    coupling = coupling @ np.linalg.solve(to_point, point_root)
    modes = part.structure.scaled(optimum.roots, point.mode.spherical)
    effects = FittedEffects(part, point.factor, modes, 1.0, coupling)
    extras_root = np.linalg.solve(np.hstack([from_extras, from_held]), point_root)[: len(change)]
    return MixedMaximum(optimum, estimates, None, effects, (*failures, *doubts), extras_root)
