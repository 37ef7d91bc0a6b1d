"""Which test a fit's terms and submodels get."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from lineal.errors import LinealError, listing, require_choice, warn
from lineal.models.core.capabilities import LikelihoodRatios
from lineal.models.core.imputations import Imputations
from lineal.models.core.joint_test import JointTest
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.options import chosen

TestName: TypeAlias = Literal["LR", "F", "Wald"]
_R_NAMES: dict[str, TestName] = {"Chisq": "LR", "LRT": "LR"}


@dataclass(frozen=True)
class Method:
    """How to test.

    Attributes:
        ratios: The fit's likelihood, if the tests are of its ratios and not Wald's.
        ignores_df: Whether a statistic is referred to chi-squared even though the dispersion is estimated.
        words: The method's name for a title. It is empty for the usual F test.
    """

    ratios: LikelihoodRatios | None
    ignores_df: bool
    words: str

    def referred(self, test: JointTest) -> JointTest:
        return test.as_chi_squared() if self.ignores_df else test

    def of_fall(self, fall: float, df: int) -> JointTest:
        """Test a fall in the likelihood's objective."""
        assert self.ratios is not None
        chi_squared = max(fall, 0) / (self.ratios.dispersion or math.nan)
        return self.referred(JointTest(chi_squared, df, self.ratios.df_dispersion))


def chosen_method(fit: Model, test: TestName | None) -> Method:
    """A robust fit gets Wald's test. Otherwise a likelihood is used if there is one, by F if its dispersion is free."""
    if test is not None:
        test = chosen("test", test, get_args(TestName), _R_NAMES)
    estimates = fit.estimates
    if fit.capability(Imputations):
        if test == "LR":
            raise LinealError("A pooled fit has no one likelihood, so its tests are Wald's (D1). Leave out test=.")
        return Method(None, ignores_df=False, words="pooled Wald tests (D1)")
    if test == "F" and estimates.common_df == math.inf:
        raise LinealError("test='F' needs an estimated dispersion. Use a quasi family, or leave it out.")
    ratios = fit.capability(LikelihoodRatios)
    if ratios is None or estimates.is_robust:
        require_choice("test", test or "Wald", ("Wald", "F"))
    if ratios is None:
        return Method(None, ignores_df=False, words="Wald tests" if estimates.is_robust else "")
    if estimates.is_robust or test == "Wald":
        # Asked for by name, a glm's Wald test is by chi-squared, as in car. Few clusters still need their df.
        return Method(None, ignores_df=test == "Wald" and fit.units.are_rows, words="Wald tests")
    if test == "LR" or ratios.df_dispersion == math.inf:
        return Method(ratios, ignores_df=True, words="likelihood-ratio tests")
    return Method(ratios, ignores_df=False, words="")


def statistic_columns(tests: Sequence[JointTest]) -> dict[str, Array]:
    statistics = np.array([test.statistic for test in tests])
    return {"statistic": statistics, "p_value": np.array([test.p_value for test in tests])}


def symbol_of(tests: Sequence[JointTest]) -> str:
    return "χ²" if any(test.df and test.symbol == "χ²" for test in tests) else "F"


def untestable_note(names: Sequence[str]) -> list[str]:
    """Warn that some hypotheses have a singular robust covariance, and return the warning as a note."""
    if not names:
        return []
    note = (
        f"The robust covariance is singular for {listing(names)}, so there is no test. There are too few clusters "
        "or rows for so many coefficients; use fewer terms."
    )
    warn(note)
    return [note]
