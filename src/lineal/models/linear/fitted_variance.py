"""An estimated variance function, and what follows from it whether or not the errors are correlated."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.display.blocks import Table
from lineal.display.tabulate import tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing
from lineal.formula import operators
from lineal.formula.evaluate import Scope
from lineal.formula.labels import named_expression
from lineal.formula.model_frame import per_row
from lineal.models.core.building import PerRow
from lineal.models.core.predicting import Rows
from lineal.models.core.problem import Problem
from lineal.models.linear.normal_model import NewVariance
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.numerics.arrays import Array
from lineal.prose import either, paper_only, paper_string, say

Method: TypeAlias = Literal["REML", "ML"]


def log_sd(covariate: Array | Factor, theta: Array) -> Array:
    if isinstance(covariate, Factor):
        return covariate.lookup(theta)
    return np.asarray(theta[0] * covariate)


@dataclass(frozen=True)
class FittedVariance:
    """The weights are exp(−2 (θ × covariate − `centre`)), and `centre` keeps them near 1."""

    function: VarianceFunction | None
    method: Method
    theta: Array
    centre: float

    @property
    def has_groups(self) -> bool:
        return self.function is not None and self.function.kind == "ident"

    @property
    def n_parameters(self) -> int:
        """The groups' SDs include σ, which any other variance function leaves to be counted."""
        return len(self.theta) if self.has_groups else len(self.theta) + 1

    @property
    def arguments(self) -> dict[str, str]:
        """The options of `gls` that ask for this, as code."""
        function = self.function
        variance = f"li.var_{function.kind}({function.of!r})" if function else "None"
        return {"variance": variance, "method": repr(self.method)}

    def n_in_likelihood(self, n: int, rank: int) -> int:
        return n - rank if self.method == "REML" else n

    def sigma(self, variance_at_unit_weight: float) -> float:
        """Return the SD where the variance function is 1, which with groups is in the first."""
        log_multiple = -self.centre
        if self.has_groups:
            log_multiple += self.theta[0]
        return math.sqrt(variance_at_unit_weight) * math.exp(min(log_multiple, 700))

    def parameters(self, problem: Problem) -> pd.DataFrame:
        """Return the power or rate, or each group's SD as a multiple of the first's."""
        if self.function is None:
            return tidy_frame({"term": [], "estimate": self.theta})
        if self.has_groups:
            levels = problem.loaded().groups("variance").levels
            return tidy_frame({"term": levels, "estimate": np.exp(self.theta - self.theta[0])})
        return tidy_frame({"term": ["power" if self.function.kind == "power" else "rate"], "estimate": self.theta})

    def in_words(self, problem: Problem) -> str:
        """Name the function, with its variable's label for a paper."""
        assert self.function is not None
        of = self.function.of and paper_string(named_expression(self.function.of, problem.frame.labels))
        return either(str(self.function), str(replace(self.function, of=of)))

    def note(self, problem: Problem) -> list[str]:
        if self.function is None:
            return []
        return [say("Weighted by an estimated variance function: {}.", self.in_words(problem))]

    def tables(self, problem: Problem) -> list[Table]:
        if self.function is None:
            return []
        title = either(f"Variance function, {self.function}:", say("parameters of the variance function"))
        if not self.has_groups:
            return [tabulate(self.parameters(problem), {"term": paper_only("Parameter")}, title=title)]
        headings = {
            "term": paper_only(named_expression(self.function.of or "", problem.frame.labels)),
            "estimate": either("Estimate", say("Relative SD")),
        }
        note = paper_only(say("Each residual SD is a multiple of the first."))
        return [tabulate(self.parameters(problem), headings, title=title, notes=[note])]

    def new_variance(
        self, problem: Problem, dispersion: float, own_weights: Array | None, given: PerRow
    ) -> NewVariance:
        """Return the variance of a new response. `own_weights` are the fitted rows', and `given` the user's."""
        if given is not None:
            raise LinealError("A gls fit's variance function gives the new rows' weights. Leave out weights=.")
        return partial(self._variances_of, problem, dispersion, own_weights)

    def _variances_of(
        self, problem: Problem, dispersion: float, own_weights: Array | None, rows: Rows, means: Array
    ) -> Array | float:
        function = self.function
        if function is None or own_weights is None:
            return dispersion
        if not isinstance(rows, Frame):
            return dispersion / own_weights
        scope = Scope(rows, problem.design.memory)
        column = Numeric(means) if function.of is None else per_row(function.of, "variance", scope)
        if self.has_groups:
            levels = problem.loaded().groups("variance").levels
            groups = as_factor(column)
            new = set(groups.used_levels()) - set(levels)
            if new:
                raise LinealError(f"There is no variance for the new group {listing(new)}. Drop or recode those rows.")
            logs = log_sd(groups.with_levels(levels), self.theta)
        else:
            logs = log_sd(function.covariate(operators.numbers(column, "variance")), self.theta)
        return np.asarray(dispersion * np.exp(2 * (logs - self.centre)))
