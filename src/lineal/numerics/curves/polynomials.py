"""Polynomials orthonormal on a set of points, by the three-term recurrence."""

from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class OrthogonalPolynomials:
    """With u = x − centre: lengths[k+1] q[k+1] = (u − means[k]) q[k] − lengths[k] q[k−1]."""

    centre: float
    means: list[float]
    lengths: list[float]

    @classmethod
    def on(cls, points: Array, degree: int) -> "OrthogonalPolynomials":
        centre = float(points.mean())
        u, means, lengths = points - centre, [], [float(np.sqrt(len(points)))]
        before, current = np.zeros(len(u)), np.full(len(u), 1 / lengths[0])
        for _ in range(degree):
            following = u * current - lengths[-1] * before
            means.append(float(following @ current))
            following -= means[-1] * current
            lengths.append(float(np.linalg.norm(following)))
            before, current = current, following / lengths[-1]
        return cls(centre, means, lengths)

    @classmethod
    def from_root(cls, root: Array, centre: float, scale: float) -> "OrthogonalPolynomials":
        """From the triangular factor of the powers of (x − centre) / scale (Golub and Welsch, 1969)."""
        pivots, ratios = np.abs(root.diagonal()), root.diagonal(1) / root.diagonal()[:-1]
        return cls(
            centre, (scale * np.diff(ratios, prepend=0)).tolist(), [pivots[0], *(scale * pivots[1:] / pivots[:-1])]
        )

    def __call__(self, x: Array) -> list[Array]:
        """The polynomials of degree 1 and up."""
        u, columns = x - self.centre, []
        before, current = np.zeros(len(u)), np.full(len(u), 1 / self.lengths[0])
        for k, mean in enumerate(self.means):
            before, current = current, ((u - mean) * current - self.lengths[k] * before) / self.lengths[k + 1]
            columns.append(current)
        return columns


def discrete_polynomials(count: int) -> Array:
    """The same on 1..count, up to the full degree, where the plain recurrence would lose orthogonality."""
    u = np.arange(count) - (count - 1) / 2
    basis = np.full((count, count), 1 / np.sqrt(count))
    for k in range(1, count):
        column = u * basis[:, k - 1]
        for _ in range(2):
            column -= basis[:, :k] @ (column @ basis[:, :k])
        basis[:, k] = column / np.linalg.norm(column)
    return basis[:, 1:]
