"""The blocked factorisation and the deviance's gradient, against dense algebra and differences."""

import numpy as np
import pytest

from lineal.numerics.mixed.deviance import Criterion, DevianceAtSigma
from lineal.numerics.mixed.factor import CrossProducts, Factorisation
from lineal.numerics.mixed.factor_layout import Layout
from lineal.numerics.mixed.structure import Grouping, Structure

N = 400
# Each grouping is a width, and either a divisor of the innermost codes or a number of crossed groups.
DESIGNS = {
    "one": [(2, 1, None)],
    "nested": [(3, 5, None), (2, 1, None), (1, 25, None)],
    "densely crossed": [(2, None, 4), (3, 5, None), (2, 1, None), (1, None, 3)],
    "sparsely crossed": [(2, 1, None), (2, None, 100), (1, 2, None)],
}


def products_of(name, rng):
    inner = rng.integers(0, 150, N)
    groupings = []
    for width, divisor, count in DESIGNS[name]:
        _, codes = np.unique(inner // divisor if divisor else rng.integers(0, count, N), return_inverse=True)
        groupings.append(Grouping.of_columns(codes, codes.max() + 1, rng.normal(size=(width, N)), [slice(0, width)]))
    weights = rng.uniform(size=N)
    return CrossProducts.of_rows(Layout(Structure(groupings)), weights), weights


@pytest.mark.parametrize("name", DESIGNS)
def test_the_factorisation_is_the_dense_one(name):
    rng = np.random.default_rng(0)
    products, weights = products_of(name, rng)
    structure = products.layout.structure
    roots = structure.roots(rng.normal(size=structure.n_parameters))
    factor = Factorisation(products, roots)
    scaled = structure.times(structure.scaled(roots, np.eye(structure.size)))
    precision = scaled * weights @ scaled.T + np.eye(structure.size)
    right = rng.normal(size=(structure.size, 2))
    assert factor.log_det == pytest.approx(np.linalg.slogdet(precision)[1], rel=1e-12)
    np.testing.assert_allclose(precision @ factor.solve(right), right, atol=1e-11)
    np.testing.assert_allclose(factor.row_variances(), np.sum(scaled * np.linalg.solve(precision, scaled), axis=0))


@pytest.mark.parametrize("is_restricted", [False, True])
@pytest.mark.parametrize("name", DESIGNS)
def test_the_gradient_is_exact(name, is_restricted):
    rng = np.random.default_rng(1)
    products, weights = products_of(name, rng)
    structure = products.layout.structure
    columns = rng.normal(size=(3, N))
    on_columns = structure.transposed_times(columns, weights)
    criterion = Criterion(products, on_columns, columns * weights @ columns.T, N, is_restricted)
    place, direction = rng.normal(size=(2, structure.n_parameters + 1))

    def at(step):
        moved = place + step * direction
        return DevianceAtSigma(criterion, 0.7, structure.roots(moved), moved[-1:])

    gradient = np.append(structure.packed(at(0).root_gradients), at(0).extra_gradient)
    assert gradient @ direction == pytest.approx((at(1e-5).value - at(-1e-5).value) / 2e-5, rel=1e-6)
