"""What a model may opt into, beyond the protocol. Without one of these, an analysis refits or refuses.

`Estimates`, `WorkingModel`, `Residuals` and `TermSearch`, which have files of their own, are capabilities too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from lineal.display.blocks import Block
from lineal.display.columns import Stub
from lineal.display.statements import Statement
from lineal.models.core.anova_table import Anova
from lineal.models.core.fit import Fit
from lineal.models.core.joint_test import JointTest
from lineal.models.core.model import Model
from lineal.models.core.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.triangular import orthonormal_basis


@dataclass(frozen=True, eq=False)
class SumsOfSquares:
    """A fit by least squares with known weights, whose sums of squares can be divided among hypotheses."""

    solution: Solution
    n: int

    @property
    def df_residual(self) -> int:
        return self.n - self.solution.rank

    def effects_of(self, contrasts: Array) -> Array:
        """Return the orthonormal effects that independent contrasts test, with a column for each response.

        Each row is what its contrast adds to those before it. Their cross-products are the hypothesis's sums of
        squares and products.
        """
        solution = self.solution
        on_kept = contrasts[:, solution.kept]
        involved = on_kept.any(axis=0)
        basis = orthonormal_basis((on_kept[:, involved] @ solution.inverse[involved]).T)
        return np.asarray(basis.T @ solution.effects)

    def sequential_effects(self, columns: range) -> Array:
        """Return what some neighbouring coefficients add to those before them, which the factor holds already."""
        first, last = self.solution.kept.searchsorted([columns.start, columns.stop])
        return self.solution.effects[first:last]


@dataclass(frozen=True, eq=False)
class LeastSquares(SumsOfSquares):
    """A least-squares fit of one response, of which any submodel or resample has a closed form."""

    deviance: float
    dispersion: float
    r_squared: float


@dataclass(frozen=True, eq=False)
class SeveralResponses(SumsOfSquares):
    """A least-squares fit of several responses. `is_robust` says that robust errors were asked for."""

    names: Sequence[str]
    is_robust: bool


@dataclass(frozen=True, eq=False)
class LikelihoodRatios:
    """A likelihood, or quasi-likelihood, by which terms and nested models can be tested.

    Attributes:
        objective: What the fit minimised: −2 log-likelihood, less any constant that nested models share.
        restricted: A function that gives the least objective with only some of the coefficients free.
        dispersion: What a fall in the objective is divided by.
        df_dispersion: The dispersion's degrees of freedom, which are infinite if it is known.
        between_fits: The objective to compare with another fit's, or else the reason why there is none.
    """

    objective: float
    restricted: Callable[[Array], float]
    dispersion: float
    df_dispersion: float
    between_fits: float | str


@dataclass(frozen=True)
class HeldOutPredictions:
    """A quicker way than refitting from each row's fold to its prediction by the other folds."""

    predict: Callable[[Array], Array]


@dataclass(frozen=True)
class BinaryOutcome:
    """The response is the share of trials in which an event happened.

    Attributes:
        event: The event in words.
        has_trials: Whether the formula gives counts of successes and failures.
        levels: If the event is one of the response's two values, the other value and then the event's.
    """

    event: str
    has_trials: bool
    levels: tuple[str, ...]

    @property
    def is_level(self) -> bool:
        return bool(self.levels)


@dataclass(frozen=True)
class ResponseSpread:
    """The SD of responses about the model's mean, by which a difference of means becomes Cohen's d."""

    sd: float


@dataclass(frozen=True)
class RescaledRefit:
    """The way to fit the model to rescaled variables, where a plain refit would be another model."""

    refit: Callable[[Problem], Model]


@dataclass(frozen=True)
class RefitByML:
    """For a fit by REML, the way to one whose likelihood can be compared with that of other fixed effects."""

    refit: Callable[[], Model]


@dataclass(frozen=True)
class OwnComparison:
    """The model's own tests between nested fits, for a model that is more than its coefficients."""

    compare: Callable[[Sequence[Fit]], Anova]


@dataclass(frozen=True)
class UsualTestType:
    """The type of test that `anova` gives by default, where that is not the sequential one."""

    kind: Literal[2, 3]


@dataclass(frozen=True)
class OwnJointTests:
    """The model's own F test of some contrasts, from sums of squares, and the notes on a table of such tests."""

    test: Callable[[Array], JointTest]
    notes: Callable[[Sequence[JointTest]], list[str]]


@dataclass(frozen=True, eq=False)
class RepeatedMeasures:
    """An analysis of variance with within-subject factors.

    Attributes:
        model: The model from which its means, slopes and their contrasts come.
        within: The columns that vary within subjects.
        tests: Its tests, in the order of that model's terms.
        introduction: What a Results section says of the design, the subjects and sphericity.
        table: Its table of tests.
        checks: Its tables on the assumptions.
    """

    model: Model
    within: Sequence[str]
    tests: Anova
    introduction: Sequence[Statement]
    table: Sequence[Block]
    checks: Sequence[Block]


class CoefficientList(ABC):
    """A fit's column in a table of models."""

    name: str  # What to call the fit in a tidy table, if the user has given it no name.
    title = "regression"
    response_label = ""
    can_standardise = True
    without_beta: Collection[str] = ()  # The terms whose standardised coefficient is not per SD of anything.
    intercepts: Collection[str] = ("(Intercept)",)  # The terms that have no β, and no place in a forest plot.
    thresholds: Collection[str] = ()  # Those of them whose exponentials are no ratios.
    ratio = ""  # What to call an exponentiated coefficient, if that means something.

    @abstractmethod
    def rows(self, level: float, *, standardized: bool) -> pd.DataFrame:
        """Return `term` and `estimate`, with `std_error`, `p_value`, `conf_low` and `conf_high` if there are any."""

    @abstractmethod
    def stubs(self, labels: Mapping[str, str]) -> list[Stub]:
        """Return each term's name for a paper, under the user's labels and the file's."""

    @property
    @abstractmethod
    def statistics(self) -> Mapping[str, Any]:
        """The whole-model figures, under the names that `glance` gives them."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """The notes to go under the table."""

    @property
    def baselines(self) -> Mapping[str, Hashable]:
        """What each term is measured against, where its name does not say. Only terms that agree in it share a row."""
        return {}

    @property
    def criteria_by_ml(self) -> Mapping[str, float]:
        """For a fit by REML, the AIC and BIC of its refit by ML."""
        return {}

    @property
    def random_figures(self) -> Sequence[tuple[str, str]]:
        """The rows on any random effects, each with its label."""
        return ()

    @property
    def standardised_note(self) -> str:
        """What β means for this fit."""
        return "β is the estimate with every variable standardised."
