"""This module gives Satterthwaite's and Kenward and Roger's corrections for the uncertainty of the variances.

Both work in coordinates in which the coefficients' estimated covariance is the identity. Both describe its error by a
stack of matrices T, as the sum of each T times an independent standard variable. Nothing here is n × n.
"""

import math
from collections.abc import Sequence

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.mixed.deviance import Deviance
from lineal.numerics.mixed.optimiser import Chart, Optimum

_FLAT = 1e-8


def satterthwaite_errors(optimum: Optimum[Deviance]) -> Array:
    """Return the stack of errors from the observed information, as lmerTest takes it."""
    point = optimum.point
    return errors_from_slopes(_covariance_slopes(point, optimum.chart.directions), optimum.hessian, point.criterion.df)


def errors_from_slopes(slopes: Array, hessian: Array, df: int) -> Array:
    """Return Satterthwaite's stack of errors, from the derivatives in any parameters of the covariances.

    Given the roots, log σ² has the variance 2/df. Its estimate moves with the roots as the sum of squares does.
    """
    unit = np.eye(len(slopes[0]) - 1)
    total = slopes[:, :-1, :-1] - slopes[:, -1:, -1:] * unit
    of_roots = np.tensordot(_root_of_twice_inverse(hessian).T, total, 1)
    return np.concatenate([[math.sqrt(2 / df) * unit], of_roots])


def kenward_roger(optimum: Optimum[Deviance]) -> tuple[Array, Array]:
    """Return the stack of errors from the expected information, and the adjusted covariance (Kenward and Roger, 1997).

    V is linear in its parameters, and the method does not depend on their basis. The first is taken as V itself.
    """
    point = optimum.point
    structure = point.criterion.structure
    vectors = _spanning_vectors(optimum.chart)
    directions = [each[:, :, None] * each[:, None, :] for each in vectors]
    root = _root_of_twice_inverse(_expected_information(optimum, vectors))
    slopes = _covariance_slopes(point, directions)[:, :-1, :-1]
    unit = np.eye(len(slopes[0]))
    errors = np.tensordot(root.T, np.concatenate([[unit], slopes]), 1)

    adjusted = unit.copy()
    for weights in root[1:].T if len(unit) else ():
        parts = zip(structure.parameter_spans, directions, strict=True)
        change = [np.tensordot(weights[span], stack, 1) for span, stack in parts]
        adjusted += 2 * point.projected_products(structure.scaled(change, point.scores[:, :-1]))
    return errors, adjusted


def _covariance_slopes(point: Deviance, directions: Sequence[Array]) -> Array:
    """Return, for each direction E, minus the derivative of the orthonormal columns' cross-products under V⁻¹."""
    slopes = []
    for stack, scores in zip(directions, point.criterion.structure.split(point.scores), strict=True):
        n_groups, width, count = scores.shape
        flat = scores.reshape(n_groups, -1)
        products = np.dot(flat.T, flat).reshape(width, count, width, count)
        slopes.append(np.tensordot(stack, products, ((1, 2), (0, 2))))
    return np.concatenate(slopes)


def _root_of_twice_inverse(information: Array) -> Array:
    """Return a root of twice the inverse, leaving out any direction in which the likelihood is flat."""
    values, vectors = np.linalg.eigh(information)
    curved = values > _FLAT
    return np.asarray(vectors[:, curved] * np.sqrt(2 / values[curved]))


def _spanning_vectors(chart: Chart) -> list[Array]:
    """Return, for each grouping, vectors v whose squares vv' span its covariances. Adding one keeps G a covariance."""
    vectors = []
    for grouping, axes in zip(chart.structure.groupings, chart.scaled_axes, strict=True):
        rows, columns = grouping.free
        vectors.append((axes.T[rows] + axes.T[columns]) / 2)
    return vectors


def _expected_information(optimum: Optimum[Deviance], vectors: Sequence[Array]) -> Array:
    """Return tr(PVᵢPVⱼ), which is minus the derivative along Vⱼ of the exact tr(PVᵢ).

    The differences are one-sided, so that they serve at a variance of zero, and of the third order.
    """
    criterion = optimum.point.criterion
    step = optimum.point.precision**0.25 / 2

    def traces(chart: Chart, point: Deviance) -> Array:
        gradients = chart.covariance_gradients(point.log_det_gradients)
        return np.concatenate([np.sum(v @ each * v, axis=1) for v, each in zip(vectors, gradients, strict=True)])

    def traces_with(index: int, vector: Array) -> Array:
        roots = list(optimum.chart.roots)
        roots[index] = np.column_stack([roots[index], vector])
        chart = optimum.chart.at(roots, negligible=1e-12)
        return traces(chart, criterion(chart.roots))

    here = traces(optimum.chart, optimum.point)
    rows = []
    for index, stack in enumerate(vectors):
        for vector in stack:
            near, middle, far = (traces_with(index, math.sqrt(count * step) * vector) for count in (1, 2, 3))
            rows.append((11 * here - 18 * near + 9 * middle - 2 * far) / (6 * step))
    inner = np.array(rows)
    return np.block([[criterion.df, here], [here[:, None], (inner + inner.T) / 2]])
