"""Score tests of whether an ordinal mixed model's thresholds vary with a predictor."""

from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.mixed.laplace import LaplacePoint
from lineal.numerics.mixed.ordinal_losses import OrdinalLosses
from lineal.numerics.vector_glm.score_tests import ScoreTest

_LEAST_NEW = 1e-9  # A direction adds nothing if only this share of its information lies outside the model's.


@dataclass(frozen=True, eq=False)
class ThresholdScores:
    """The fit at its maximum, which the model offers as a capability."""

    point: LaplacePoint
    losses: OrdinalLosses

    def test(self, columns: Array, patterns: Array) -> ScoreTest:
        """Test taking each of some columns, given as columns × rows, from each pattern of the thresholds.

        The score is that of the marginal likelihood. Its information allows for the slopes, the thresholds and the
        random effects, but takes the variances as known. The added coefficients are by column, and then by pattern.
        """
        added = [(-columns[:, None] * each).reshape(-1, columns.shape[1]) for each in self.losses.loadings(patterns)]
        score = -sum(each @ slopes for each, slopes in zip(added, self.point.parameter_slopes(), strict=True)) / 2
        loadings = (np.vstack(pair) for pair in zip(self.losses.own_loadings, added, strict=True))
        information = self.point.information_with(self.losses.information_along(self.point.mode.eta, *loadings))
        first = len(information) - len(added[0])
        shared = information[:first, first:]
        own = information[first:, first:]
        lengths = np.sqrt(np.where(own.diagonal() > 0, own.diagonal(), 1))
        outside = own - shared.T @ np.linalg.solve(information[:first, :first], shared)
        sizes, directions = np.linalg.eigh(outside / np.outer(lengths, lengths))
        inverse = directions[:, sizes > _LEAST_NEW] / np.sqrt(sizes[sizes > _LEAST_NEW]) / lengths[:, None]
        return ScoreTest(np.zeros((0, 0, inverse.shape[1])), inverse, (score @ inverse)[None])
