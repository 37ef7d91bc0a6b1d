"""Tables of a survey's categories, and Rao and Scott's tests of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from lineal.analysis.classical.contingency_table import ContingencyTable, checked_table, cross_tabulate
from lineal.analysis.classical.samples import model_factors
from lineal.analysis.survey.plots import draw_percentages, require_weighted_kind
from lineal.data.sampling import Sampling
from lineal.data.survey import Survey, survey_frame
from lineal.display.blocks import Table
from lineal.display.columns import Numbers, Words
from lineal.errors import LinealError
from lineal.formula.model_frame import model_frame
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.numerics.survey import rao_scott
from lineal.prose import either, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TESTED_CELLS = 2_000


@dataclass(frozen=True)
class RaoScott:
    """A corrected test. The statistic of `pearson`, divided by the `design_effect`, is a χ² on the test's df."""

    test: JointTest
    pearson: float
    design_effect: float

    def noncentrality(self, level: float) -> tuple[float, float]:
        """Return approximate confidence limits for Pearson's statistic in the population.

        The design effect is itself estimated, so it is raised by the ratio of the critical values of F and of χ² / df,
        as Korn and Graubard (1998) do for a proportion.
        """
        test = self.test
        tail = (1 - level) / 2
        allowance = special.fdtri(test.df, test.df_residual, 1 - tail) * test.df / special.chdtri(test.df, tail)
        low, high = f_noncentrality(test.statistic / allowance, test.df, math.inf, level)
        scale = self.design_effect * allowance
        return low * scale, high * scale


@dataclass(frozen=True, kw_only=True)
class SurveyTable(ContingencyTable):
    """A table whose `counts` are of rows. `cells` numbers each row's cell, and `sampling` is the design on the rows."""

    cells: Array
    sampling: Sampling

    @classmethod
    def of(cls, table: ContingencyTable, cells: Array, sampling: Sampling) -> "SurveyTable":
        notes = [*sampling.notes, *table.notes]
        return cls(table.counts, table.names, table.levels, notes, table.variables, cells=cells, sampling=sampling)

    @cached_property
    def amounts(self) -> Array:
        """The weighted counts, scaled to add up to the number of rows."""
        totals = np.bincount(self.cells, self.sampling.weights, self.counts.size)
        return np.reshape(totals * self.n / totals.sum(), self.counts.shape)

    def rao_scott(self, expected: Array) -> RaoScott:
        """Test the `amounts` against those that are expected, under independence if the table has two ways."""
        if self.counts.size > _MOST_TESTED_CELLS:
            raise LinealError(
                f"The table has {self.counts.size:,} cells, and the design-based test takes {_MOST_TESTED_CELLS:,}. "
                "Merge categories."
            )
        self.sampling.df_of_model(0)  # This refuses rows that leave the design no degrees of freedom.
        shares, covariance = self.sampling.shares(self.cells, self.counts.size)
        if self.is_two_way:
            correction = rao_scott.of_independence(shares.reshape(self.counts.shape), covariance, self.n)
        else:
            correction = rao_scott.of_fit(shares, covariance, self.n)
        if math.isnan(correction.trace):
            raise LinealError(
                f"The table of {self.subject} has no design-based test: too many of its cells are empty, or the design "
                "fixes its shares. Merge rare categories, or use crosstab with test='none'."
            )
        pearson = float(((self.amounts - expected) ** 2 / expected).sum())
        design_effect = correction.trace / correction.df
        test = JointTest(pearson / design_effect, correction.df, correction.df * self.sampling.df, "Rao-Scott")
        return RaoScott(test, pearson, design_effect)

    def table(self) -> Table:
        """Format the weighted percentages of the whole table for printing."""
        table = replace(self, counts=100 * self.amounts / self.n)
        shown = ContingencyTable.table(table)
        columns = [replace(each, meaning="percent") if isinstance(each, Numbers) else each for each in shown.columns]
        if not self.is_two_way:
            columns[0] = Words(either(self.subject, ""), ["%"])
        title = either("Weighted percentages:", say("Weighted percentages by {}", self.subject))
        return replace(shown, columns=columns, title=title, is_rounded=True)

    def draw(self, kind: str) -> "Figure":
        """Draw the weighted percentages of the whole table as bars."""
        from lineal.display.plots import style

        require_weighted_kind(kind, ("bar",))
        with style.panels() as (figure, (axes,)):
            draw_percentages(axes, np.atleast_2d(100 * self.amounts.T / self.n), self.levels[0], self.names[0])
            if self.is_two_way:
                style.group_legend(figure, self.levels[1], self.names[1], filled=True)
        return figure


def survey_table(formula: object, survey: Survey) -> SurveyTable:
    """Return the table of "~ a + b" or "~ a" in a survey sample."""
    if not isinstance(formula, str):
        raise LinealError("A survey sample goes with a formula. Write '~ a + b' first.")
    frame = survey_frame(survey)
    model = model_frame(formula, frame)
    if model.terms.formula.response is not None:
        raise LinealError("Each row of a survey is one case, and its design has the weights. Write '~ a + b'.")
    table = checked_table(cross_tabulate(model))
    factors = model_factors(model)
    codes = [factor.with_levels(tuple(levels)).codes for factor, levels in zip(factors, table.levels, strict=True)]
    return SurveyTable.of(table, np.ravel_multi_index(codes, table.counts.shape), frame.sampling.take(model.rows))
