"""This module finds the variance parameters that no response could tell apart.

They are those whose matrices ZEZ' are linearly dependent once the fixed effects are projected out. Dependent matrices
stay dependent when they multiply a vector, and independent ones almost surely stay independent on enough random
vectors, so no n × n matrix is needed.
"""

from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.mixed.factor import CrossProducts

_DEPENDENT = 1e-11
_INVOLVED = 1e-4


@dataclass(frozen=True)
class Confounding:
    """The indices of the groupings whose parameters are confounded, and whether the residual variance is too."""

    groupings: list[int]
    with_residual: bool
    with_fixed: bool


def confounding(products: CrossProducts, on_fixed: Array, on_residuals: Array | None = None) -> Confounding | None:
    """Return one set of confounded parameters, or None if all are identified.

    Args:
        products: Z'WZ.
        on_fixed: Z'WQ, where Q is an orthonormal basis of the fixed effects' columns.
        on_residuals: Z'We, where e is the least-squares residuals scaled to length 1, if the model has a residual
            variance.
    """
    generator = np.random.default_rng(0)
    structure = products.layout.structure
    gram, sizes = _probed(products, on_fixed, on_residuals, generator)
    for _ in range(max(grouping.width for grouping in structure.groupings) + 1):
        scales = np.sqrt(np.where(sizes > 0, sizes, 1))
        values, vectors = np.linalg.eigh(gram / scales / scales[:, None])
        if values[0] > _DEPENDENT:
            return None
        more, more_sizes = _probed(products, on_fixed, on_residuals, generator)
        gram += more
        sizes += more_sizes
    involved = np.abs(vectors[:, 0]) > _INVOLVED
    groupings = [index for index, span in enumerate(structure.parameter_spans) if involved[span].any()]
    vanishes = gram.diagonal() <= _DEPENDENT * sizes
    return Confounding(groupings, bool(involved[structure.n_parameters :].any()), bool(vanishes.any()))


def _probed(
    products: CrossProducts, on_fixed: Array, on_residuals: Array | None, generator: np.random.Generator
) -> tuple[Array, Array]:
    """Return the Gram matrix of the images of one random vector y, and its diagonal before any projection."""
    structure = products.layout.structure
    effects = generator.uniform(-1, 1, structure.size)
    unprojected = products.times(effects)
    length = np.sqrt(effects @ unprojected)
    effects /= length
    unprojected /= length
    probe = unprojected - on_fixed @ (effects @ on_fixed)  # This is Z'y, where y is the projection of Z times effects.
    square = effects @ probe
    if on_residuals is not None:
        square += 1 + 2 * effects @ on_residuals
        probe += on_residuals

    units = [np.eye(grouping.width) for grouping in structure.groupings]
    directions = []
    for grouping, unit in zip(structure.groupings, units, strict=True):
        rows, columns = grouping.free
        half = unit[rows, :, None] * unit[columns, None, :]
        directions.append(half + half.swapaxes(1, 2))
    images = structure.along(directions, probe)
    fixed_parts = on_fixed.T @ images
    gram = images.T @ products.times(images) - fixed_parts.T @ fixed_parts
    raw_images = structure.along(directions, unprojected)
    sizes = np.einsum("ij,ij->j", raw_images, products.times(raw_images))
    if on_residuals is None:
        return gram, sizes
    edge = probe @ images
    return np.block([[gram, edge[:, None]], [edge, square]]), np.append(sizes, square)
