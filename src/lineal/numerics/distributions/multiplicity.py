"""P-values adjusted for being one of many."""

import numpy as np

from lineal.numerics.arrays import Array

ADJUSTMENTS = {
    "none": "not adjusted",
    "holm": "adjusted by Holm's method",
    "bonferroni": "adjusted by Bonferroni's method",
    "fdr": "adjusted for the false discovery rate (Benjamini-Hochberg)",
}


def adjusted(p_values: Array, method: str) -> Array:
    """Missing p-values stay missing, and are not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    ascending, count, result = p_values[order], len(order), p_values.astype(float)
    if method == "bonferroni":
        result[order] = count * ascending
    elif method == "holm":
        result[order] = np.maximum.accumulate((count - np.arange(count)) * ascending)
    elif method == "fdr":
        result[order] = np.minimum.accumulate((count / np.arange(1, count + 1) * ascending)[::-1])[::-1]
    capped: Array = np.minimum(result, 1)
    return capped
