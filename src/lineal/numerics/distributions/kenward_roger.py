"""The F distribution to which Kenward and Roger (1997) refer a Wald statistic.

The error of the coefficients' covariance is a stack of matrices, as for Satterthwaite's degrees of freedom.
"""

import math

import numpy as np

from lineal.numerics.arrays import Array


def kenward_roger_reference(errors: Array, contrasts: Array) -> tuple[float, float]:
    """Return the multiplier of an F statistic and its denominator df, for orthonormal contrasts.

    Both are NaN if no F distribution has the two moments that the method asks for.
    """
    count = len(contrasts)
    restricted = contrasts @ errors @ contrasts.T
    a1 = float(np.sum(np.einsum("cii->c", restricted) ** 2))
    a2 = float(np.sum(restricted**2))
    if math.isclose(a1, count * a2, rel_tol=1e-8):  # The contrasts share one error stratum, and the F test is exact.
        return 1.0, 2 * count / a2
    b = (a1 + 6 * a2) / (2 * count)
    g = ((count + 1) * a1 - (count + 4) * a2) / ((count + 2) * a2)
    c1, c2, c3 = np.array([g, count - g, count + 2 - g]) / (3 * count + 2 * (1 - g))
    inverse_mean = 1 - a2 / count
    rho = (1 + c1 * b) / (1 - c3 * b) * (inverse_mean / (1 - c2 * b)) ** 2 / count
    df = 4 + (count + 2) / (count * rho - 1)
    multiplier = df * inverse_mean / (df - 2)
    if min(df, multiplier) <= 0:
        return math.nan, math.nan
    return float(multiplier), float(df)
