"""Coefficients whose joint tests have Satterthwaite's degrees of freedom."""

import numpy as np

from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array


class SatterthwaiteEstimates(Estimates):
    def joint(self, contrasts: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test by F. As in lmerTest, its df combine those of the principal components of the contrasts."""
        test = super().joint(contrasts, rhs)
        if test.df < 2 or test.is_untestable:
            return test
        components = np.linalg.svd(contrasts @ self.root, full_matrices=False)[0][:, : test.df]
        return self.referred(test.chi_squared, components.T @ contrasts)
