"""How much a characteristic differs between groups: a test, and a standardised difference."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from lineal.analysis.classical.chisq import chisq_test, has_small_expected_count
from lineal.analysis.classical.fisher import fisher_test
from lineal.analysis.classical.kruskal import kruskal_test
from lineal.analysis.classical.oneway import oneway_test
from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.classical.wilcox import wilcox_test
from lineal.analysis.describe.characteristics import Characteristic
from lineal.analysis.describe.groups import Cells
from lineal.analysis.survey.group_tests import design_based_test
from lineal.data.frame import Frame
from lineal.errors import LinealError, warn, warnings_held
from lineal.numerics.arrays import Array


class GroupTest(NamedTuple):
    """A test's name and p-value. The name is empty if there could be no test."""

    name: str
    p_value: float


def group_test(characteristic: Characteristic, frame: Frame, cells: Cells) -> GroupTest:
    """Choose the test that goes with the summary: of means, of ranks or of counts."""
    try:
        if frame.sampling is not None:
            return GroupTest(*design_based_test(characteristic, frame, frame.sampling, cells))
        with warnings_held() as held:
            name, test = _chosen_test(characteristic)
    except LinealError as error:
        warn(f"'{characteristic.name}' has no test. {error}")
        return GroupTest("", math.nan)
    is_simulated = any("simulated" in message for message in held)
    return GroupTest(f"{name} (simulated)" if is_simulated else name, test.figures["p_value"])


def _chosen_test(characteristic: Characteristic) -> tuple[str, HypothesisTest]:
    if characteristic.counts is not None:
        counts = characteristic.counts[:-1]
        counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
        if min(counts.shape) < 2:
            raise LinealError("It has values in only one group, or only one level. Check the data.")
        if has_small_expected_count(counts):
            return "Fisher's exact test", fisher_test(counts)
        return "Pearson's χ² test", chisq_test(counts, correct=False)

    samples = {str(group): values for group, values in enumerate(characteristic.samples) if len(values)}
    if characteristic.kind == "mean":  # With two groups, Welch's F is the square of his t.
        return "Welch's t test" if len(samples) == 2 else "Welch's ANOVA", oneway_test(samples)
    if len(samples) == 2:
        return "the Wilcoxon rank sum test", wilcox_test(samples)
    return "the Kruskal-Wallis test", kruskal_test(samples)


def standardised_difference(characteristic: Characteristic) -> float:
    """Return the size of the standardised difference, averaged over the pairs of groups, as R's tableone does."""
    if characteristic.amounts is not None:
        shares = [row / row.sum() for row in characteristic.amounts[:-1] if row.any()]
        differences = list(itertools.starmap(_between_shares, itertools.combinations(shares, 2)))
    else:
        groups = [each for each in characteristic.summaries[:-1] if each["n"]]
        differences = list(itertools.starmap(_between_means, itertools.combinations(groups, 2)))
    return float(np.mean(differences)) if differences else math.nan


def _between_means(first: dict[str, float], second: dict[str, float]) -> float:
    pooled_sd = math.sqrt((first["sd"] ** 2 + second["sd"] ** 2) / 2)
    return abs(first["mean"] - second["mean"]) / (pooled_sd or math.nan)


def _between_shares(first: Array, second: Array) -> float:
    """This is the Mahalanobis distance between two groups' shares of the levels (Yang and Dalton, 2012)."""
    covariance = (np.diag(first + second) - np.outer(first, first) - np.outer(second, second)) / 2
    difference = first - second
    if not (first * second).any():  # The groups share no level, so they are infinitely far apart.
        return math.inf
    return math.sqrt(max(difference @ np.linalg.pinv(covariance, 1e-12, hermitian=True) @ difference, 0))
