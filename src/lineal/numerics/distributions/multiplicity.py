"""This module adjusts p-values for multiple comparisons."""

from typing import Literal

import numpy as np

from lineal.numerics.arrays import Array

Adjustment = Literal["none", "holm", "bonferroni", "fdr"]

# A printout describes each method in these words.
ADJUSTMENTS = {
    "none": "not adjusted",
    "holm": "adjusted by Holm's method",
    "bonferroni": "adjusted by Bonferroni's method",
    "fdr": "adjusted for the false discovery rate (Benjamini-Hochberg)",
}


def adjusted(p_values: Array, method: Adjustment) -> Array:
    """Return the adjusted p-values. Missing ones stay missing, and do not count as tests."""
    n_tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:n_tests]  # NaN sorts last.
    ascending = p_values[order]
    result = p_values.astype(float)
    if method == "bonferroni":
        result[order] = n_tests * ascending
    elif method == "holm":
        tests_left = n_tests - np.arange(n_tests)
        result[order] = np.maximum.accumulate(tests_left * ascending)
    elif method == "fdr":
        ranks = np.arange(1, n_tests + 1)
        scaled = n_tests / ranks * ascending
        result[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    capped: Array = np.minimum(result, 1)
    return capped
