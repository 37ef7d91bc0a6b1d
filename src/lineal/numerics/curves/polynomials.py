"""This module builds polynomials that are orthonormal on a set of points, by the three-term recurrence."""

from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class OrthogonalPolynomials:
    """These are the coefficients of the recurrence that defines orthonormal polynomials q[0], q[1], and so on.

    With u = x − centre, the recurrence is lengths[k+1] q[k+1] = (u − means[k]) q[k] − lengths[k] q[k−1].

    Attributes:
        centre: The number that is subtracted from x.
        means: For each degree k, the mean of u under the weights q[k]².
        lengths: For each degree k, the norm that q[k] was divided by.
    """

    centre: float
    means: list[float]
    lengths: list[float]

    @classmethod
    def on(cls, points: Array, degree: int) -> "OrthogonalPolynomials":
        """Find the polynomials up to `degree` that are orthonormal on the points."""
        centre = float(points.mean())
        u = points - centre
        means = []
        lengths = [float(np.sqrt(len(points)))]
        previous = np.zeros(len(u))
        current = np.full(len(u), 1 / lengths[0])
        for _ in range(degree):
            following = u * current - lengths[-1] * previous
            means.append(float(following @ current))
            following -= means[-1] * current
            lengths.append(float(np.linalg.norm(following)))
            previous = current
            current = following / lengths[-1]
        return cls(centre, means, lengths)

    @classmethod
    def from_root(cls, root: Array, centre: float, scale: float) -> "OrthogonalPolynomials":
        """Find them from the triangular factor of the powers of (x − centre) / scale (Golub and Welsch, 1969)."""
        pivots = np.abs(root.diagonal())
        ratios = root.diagonal(1) / root.diagonal()[:-1]
        means = scale * np.diff(ratios, prepend=0)
        later_lengths = scale * pivots[1:] / pivots[:-1]
        return cls(centre, means.tolist(), [pivots[0], *later_lengths])

    def __call__(self, x: Array) -> list[Array]:
        """Evaluate the polynomials of degree 1 and up at x."""
        u = x - self.centre
        previous = np.zeros(len(u))
        current = np.full(len(u), 1 / self.lengths[0])
        columns = []
        for k, mean in enumerate(self.means):
            following = ((u - mean) * current - self.lengths[k] * previous) / self.lengths[k + 1]
            columns.append(following)
            previous = current
            current = following
        return columns

    def slopes(self, x: Array) -> list[Array]:
        """Evaluate the derivatives of the polynomials of degree 1 and up, by differentiating the recurrence."""
        u = x - self.centre
        values = [np.full(len(u), 1 / self.lengths[0]), *self(x)]
        slopes = [np.zeros(len(u)), np.zeros(len(u))]
        for k, mean in enumerate(self.means):
            slopes.append((values[k] + (u - mean) * slopes[-1] - self.lengths[k] * slopes[-2]) / self.lengths[k + 1])
        return slopes[2:]


def discrete_polynomials(count: int) -> Array:
    """Return the orthonormal polynomials on the points 1 to `count`, a column for each degree from 1 to count − 1.

    At such high degrees the plain recurrence would lose orthogonality, so each column is orthogonalised twice against
    all those before it.
    """
    u = np.arange(count) - (count - 1) / 2
    basis = np.full((count, count), 1 / np.sqrt(count))
    for degree in range(1, count):
        earlier = basis[:, :degree]
        column = u * basis[:, degree - 1]
        for _ in range(2):
            column -= earlier @ (column @ earlier)
        basis[:, degree] = column / np.linalg.norm(column)
    return basis[:, 1:]
