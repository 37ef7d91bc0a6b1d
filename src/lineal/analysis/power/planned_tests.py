"""The tests whose power has a formula, with Cohen's (1988) effect sizes."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias, get_args

from lineal.analysis.power.quantities import checked_count, checked_number, sides
from lineal.display import apa
from lineal.errors import LinealError, counted, require_choice
from lineal.numerics.distributions.power import correlation_power, f_power, t_power
from lineal.numerics.distributions.tails import Alternative
from lineal.prose import say

TestName: TypeAlias = Literal["t", "paired_t", "anova", "repeated", "correlation", "regression", "chisq", "proportions"]
RepeatedTerm: TypeAlias = Literal["within", "between", "interaction"]


@dataclass(frozen=True, kw_only=True)
class PlannedTest(ABC):
    """A test and its design. The fields are the options that it takes.

    Attributes:
        symbol: The symbol of its effect size.
        definition: What that effect size is.
        unit: What n counts, in the plural.
        largest_effect: The bound on the size of the effect.
    """

    symbol: ClassVar[str]
    definition: ClassVar[str]
    unit: ClassVar[str] = "participants"
    largest_effect: ClassVar[float] = math.inf

    @property
    @abstractmethod
    def words(self) -> str:
        """The test as a sentence names it, with its article."""

    @abstractmethod
    def power(self, effect: float, n: int, alpha: float) -> float:
        """Return the probability of a significant result."""

    @property
    def n_groups(self) -> int:
        """The number of groups, each of which has n members."""
        return 1

    @property
    def least_n(self) -> int:
        return 2

    @property
    def direction(self) -> Alternative | None:
        """The alternative, if the effect has a sign."""
        return None

    @property
    def assumptions(self) -> str:
        """A sentence on what else the power depends on, or nothing."""
        return ""


@dataclass(frozen=True, kw_only=True)
class _SignedTest(PlannedTest):
    alternative: Alternative = "two-sided"

    @property
    def direction(self) -> Alternative:
        return self.alternative


class TwoMeans(_SignedTest):
    symbol = "d"
    definition = "the difference between the means over the SD within the groups"

    @property
    def words(self) -> str:
        return say("a {} t test of two independent groups", sides(self.alternative))

    @property
    def n_groups(self) -> int:
        return 2

    def power(self, effect: float, n: int, alpha: float) -> float:
        return t_power(effect * math.sqrt(n / 2), 2 * n - 2, alpha, self.alternative)


class PairedMeans(_SignedTest):
    symbol = "d"
    definition = "the mean of the differences over the SD of the differences"
    unit = "pairs"

    @property
    def words(self) -> str:
        return say("a {} paired t test", sides(self.alternative))

    def power(self, effect: float, n: int, alpha: float) -> float:
        return t_power(effect * math.sqrt(n), n - 1, alpha, self.alternative)


class TwoProportions(_SignedTest):
    symbol = "h"
    definition = "the difference between the proportions after each is transformed to twice the arcsine of its root"
    largest_effect = math.pi

    @property
    def words(self) -> str:
        return say("a {} test of two independent proportions", sides(self.alternative))

    @property
    def n_groups(self) -> int:
        return 2

    def power(self, effect: float, n: int, alpha: float) -> float:
        return t_power(effect * math.sqrt(n / 2), math.inf, alpha, self.alternative)


class Correlation(_SignedTest):
    symbol = "r"
    definition = "Pearson's correlation in the population"
    largest_effect = 1.0

    @property
    def words(self) -> str:
        return say("a {} test of a correlation", sides(self.alternative))

    @property
    def least_n(self) -> int:
        return 4

    def power(self, effect: float, n: int, alpha: float) -> float:
        return correlation_power(effect, n, alpha, self.alternative)


@dataclass(frozen=True, kw_only=True)
class OneWay(PlannedTest):
    groups: int

    symbol = "f"
    definition = "the SD of the groups' means over the SD within the groups"

    def __post_init__(self) -> None:
        checked_count("groups", self.groups, 2)

    @property
    def words(self) -> str:
        return say("a one-way ANOVA of {} groups", self.n_groups)

    @property
    def n_groups(self) -> int:
        return int(self.groups)

    def power(self, effect: float, n: int, alpha: float) -> float:
        return f_power(self.groups * n * effect**2, self.groups - 1, self.groups * (n - 1), alpha)


@dataclass(frozen=True, kw_only=True)
class Regression(PlannedTest):
    """The F test of some `predictors`, adjusted for other `covariates`. Both count coefficients."""

    predictors: int
    covariates: int = 0

    symbol = "f²"
    definition = "the R² that the tested predictors add, over the share of variance that the model leaves unexplained"

    def __post_init__(self) -> None:
        checked_count("predictors", self.predictors, 1)
        checked_count("covariates", self.covariates, 0)

    @property
    def words(self) -> str:
        words = say("an F test of {} in a linear regression", counted(int(self.predictors), "predictor"))
        return say("{} with {}", words, counted(int(self.covariates), "covariate")) if self.covariates else words

    @property
    def least_n(self) -> int:
        return int(self.predictors + self.covariates + 2)

    def power(self, effect: float, n: int, alpha: float) -> float:
        free_rows = n - self.covariates  # Each covariate costs as much as a row.
        return f_power(effect * free_rows, self.predictors, free_rows - self.predictors - 1, alpha)


@dataclass(frozen=True, kw_only=True)
class ChiSquared(PlannedTest):
    df: int

    symbol = "w"
    definition = "the root of the χ² per observation that the population's shares would give"

    def __post_init__(self) -> None:
        checked_count("df", self.df, 1)

    @property
    def words(self) -> str:
        return say("a χ² test with {} of freedom", counted(int(self.df), "degree"))

    def power(self, effect: float, n: int, alpha: float) -> float:
        return f_power(n * effect**2, self.df, math.inf, alpha)


@dataclass(frozen=True, kw_only=True)
class RepeatedMeasures(PlannedTest):
    """One term of a design with a factor within subjects, and perhaps one between them (Faul et al., 2007).

    A subject's mean has the variance σ²(1 + (m − 1)ρ) / m, and a normalised contrast among its m measurements has
    σ²(1 − ρ). Without sphericity, the df and the noncentrality of a test within subjects shrink by `epsilon`.
    """

    measurements: int
    correlation: float
    groups: int = 1
    term: RepeatedTerm | None = None
    epsilon: float | None = None

    symbol = "f"
    definition = (
        "the SD of the term's effects on the cell means over the SD of single measurements within a cell. It is not "
        "the f that a partial η² gives, which already allows for the correlation"
    )

    def __post_init__(self) -> None:
        count = checked_count("measurements", self.measurements, 2)
        checked_count("groups", self.groups, 1)
        require_choice("term", self.term or "within", get_args(RepeatedTerm))
        if self.groups > 1 and self.term is None:
            raise LinealError(
                "With several groups there are three tests. Give term='within', 'between' or 'interaction'."
            )
        if self.groups == 1 and self.term not in (None, "within"):
            raise LinealError(f"term='{self.term}' compares groups. Give groups=2 or more.")
        least = 1 / (count - 1)
        if not -least < checked_number("correlation", self.correlation) < 1:
            raise LinealError(
                f"{count} measurements cannot all have correlation={self.correlation!r}. Give one between {-least:.3g}"
                " and 1."
            )
        if self.epsilon is None:
            return
        if self.term == "between":
            raise LinealError(
                "epsilon= would change nothing, as a test between groups needs no sphericity. Leave it out."
            )
        if not least <= checked_number("epsilon", self.epsilon) <= 1:
            raise LinealError(f"{count} measurements cannot have epsilon={self.epsilon!r}. Give {least:.3g} to 1.")

    @property
    def words(self) -> str:
        design = say("{} measurements", int(self.measurements))
        if self.groups == 1:
            return say("a repeated-measures ANOVA of {}", design)
        tested = "interaction" if self.term == "interaction" else f"{self.term}-subjects effect"
        return say("the test of the {} in a mixed ANOVA of {} groups and {}", tested, self.n_groups, design)

    @property
    def n_groups(self) -> int:
        return int(self.groups)

    @property
    def assumptions(self) -> str:
        correlation = apa.bounded(self.correlation, max(2, len(f"{self.correlation:.4g}".partition(".")[2])))
        assumed = say("This assumes a correlation of {} between measurements", correlation)
        if self.term == "between" or self.measurements == 2:
            return assumed + "."
        if self.epsilon is None or self.epsilon == 1:
            return assumed + ", and sphericity."
        return say("{}, and a nonsphericity correction of ε = {}.", assumed, apa.bounded(self.epsilon))

    def power(self, effect: float, n: int, alpha: float) -> float:
        count = self.measurements
        df_subjects = self.groups * (n - 1)
        sum_of_squares = effect**2 * self.groups * n * count
        if self.term == "between":
            return f_power(sum_of_squares / (1 + (count - 1) * self.correlation), self.groups - 1, df_subjects, alpha)
        epsilon = self.epsilon or 1
        df_within = (count - 1) * epsilon
        df = df_within * (self.groups - 1) if self.term == "interaction" else df_within
        return f_power(sum_of_squares * epsilon / (1 - self.correlation), df, df_subjects * df_within, alpha)


PLANNED_TESTS: dict[TestName, type[PlannedTest]] = {
    "t": TwoMeans,
    "paired_t": PairedMeans,
    "anova": OneWay,
    "repeated": RepeatedMeasures,
    "correlation": Correlation,
    "regression": Regression,
    "chisq": ChiSquared,
    "proportions": TwoProportions,
}
