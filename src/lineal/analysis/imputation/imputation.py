"""The result of `impute`, which is both data and an account of how it was made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.selection import column_names
from lineal.analysis.imputation.convergence import Traces
from lineal.analysis.imputation.patterns import MissingPatterns, patterns_of
from lineal.analysis.imputation.variables import as_variable
from lineal.analysis.imputation.wording import METHOD_NAMES, Treatment
from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.columns import Column, Numbers, Precision, Stub, Stubs, Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.errors import LinealError, require_choice, suggestion
from lineal.formula.operators import scores
from lineal.numerics.arrays import Array
from lineal.options import Names
from lineal.prose import capitalised, console_only, either, join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lineal.display.plots.imputation import Comparison

PlotKind = Literal["compare", "trace", "patterns"]
_MOST_COMPARED = 12
_MOST_TRACED = 6
_MOST_VALUES_AS_BARS = 11


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Imputation(Result, Imputed):
    """Imputed data, with the account and the checks of its imputation.

    Attributes:
        seed: The seed that gives these imputations again.
        iterations: The number of times that each chain visited each variable.
        treatments: What was done with each column.
        traces: The course of the chains.
        doubts: The warnings that were given.
    """

    seed: int
    iterations: int
    treatments: Mapping[str, Treatment]
    traces: Traces
    doubts: tuple[str, ...]

    @property
    def _given(self) -> Frame:
        assert self.incomplete is not None
        return self.incomplete

    @property
    def _imputed_names(self) -> list[str]:
        return [name for name, treatment in self.treatments.items() if treatment.method]

    @property
    def patterns(self) -> MissingPatterns:
        """The patterns of missing values before imputation."""
        return patterns_of(self._given, self._given.names)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each column: its gaps, its method, and its observed and imputed values."""
        rows = []
        for name, treatment in self.treatments.items():
            row = {"variable": name, "n_missing": treatment.n_missing}
            row |= {"percent_missing": 100 * treatment.n_missing / self._given.n_rows, "method": treatment.method}
            row |= {"predictor": treatment.is_predictor, "reason": treatment.reason}
            rows.append(row | self._moments(name))
        return pd.DataFrame(rows)

    def _moments(self, name: str) -> dict[str, float]:
        """Return the mean and SD of a number's observed values, and of its imputed values in all the imputations."""
        moments = dict.fromkeys(["observed_mean", "observed_sd", "imputed_mean", "imputed_sd"], np.nan)
        if self._is_number(name):
            observed, imputed = self._values(name)
            for which, values in (("observed", observed), ("imputed", imputed.ravel())):
                if len(values) > 1:
                    moments |= {f"{which}_mean": values.mean(), f"{which}_sd": values.std(ddof=1)}
        return moments

    def _is_number(self, name: str) -> bool:
        method = self.treatments[name].method
        if not method:
            return False
        column = self._given.column(name)
        if isinstance(column, Numeric):
            return column.kind == "number"
        return method in ("pmm", "residual") and column.scores is not None

    def _values(self, name: str) -> tuple[Array, Array]:
        """Return a number's observed values, and its imputed values with a row for each imputation."""

        def numbers(frame: Frame) -> Array:
            column = frame.column(name)
            return column.floats if isinstance(column, Numeric) else scores(column, name)

        given = numbers(self._given)
        gaps = np.isnan(given)
        return given[~gaps], np.array([numbers(frame)[gaps] for frame in self.frames])

    def blocks(self) -> list[Block]:
        heading = Heading(either(f"{self.m} imputations of {self._given.n_rows:,} rows", say("Imputed values")))
        in_paper = paper_only(say("Imputed values are those of all {} imputations.", self.m))
        notes: list[str] = [self._statements()[0].sentence, in_paper, *map(console_only, self.doubts)]
        if not self._imputed_names:
            return [heading, Paragraph(self._statements()[0].sentence)]
        table = self.tidy()
        table = table[table["method"] != ""]
        columns: list[Column] = [
            Stubs(paper_only("Variable"), [Stub(name, self._given.label(name)) for name in table["variable"]]),
            Numbers(say("n"), table["n_missing"].tolist(), "count", spanner="Missing"),
            Numbers("%", table["percent_missing"].tolist(), "percent", spanner="Missing"),
        ]
        if table["observed_mean"].notna().any():
            precision = Precision(table["observed_sd"].tolist())
            for which in ("observed", "imputed"):
                for symbol, statistic in ((say("M"), "mean"), (say("SD"), "sd")):
                    values = table[f"{which}_{statistic}"].tolist()
                    columns.append(Numbers(symbol, values, "descriptive", precision, spanner=which.capitalize()))
        methods = [either(key, capitalised(say(METHOD_NAMES[key]))) for key in table["method"]]
        return [heading, Table([*columns, Words("Method", methods)], notes=notes, is_rounded=True)]

    def _statements(self) -> list[Statement]:
        opening = say("Missing values were imputed {} times {}.", self.m, self.method)
        return [Statement(join(" ", [opening, *self.remarks]))]

    def plot(self, kind: PlotKind = "compare", columns: Names = None) -> "Figure":
        """Draw observed against imputed values ("compare"), the chains' course ("trace"), or the "patterns" of gaps.

        Without `columns`, those with the most gaps are drawn.
        """
        from lineal.display.plots import imputation as plots

        require_choice("kind", kind, get_args(PlotKind))
        if kind == "patterns":
            return patterns_of(self._given, column_names(columns) or self._given.names).plot()
        if kind == "trace":
            names = self._to_draw(columns, list(self.traces.by_variable), _MOST_TRACED)
            return plots.traces([(self._given.label(name), self.traces.by_variable[name]) for name in names])
        names = self._to_draw(columns, self._imputed_names, _MOST_COMPARED)
        return plots.observed_and_imputed([self._comparison(name) for name in names])

    def _to_draw(self, columns: Names, possible: list[str], most: int) -> list[str]:
        if not possible:
            raise LinealError("No value was drawn from a model, so there is nothing to plot.")
        for name in column_names(columns):
            if name not in possible:
                raise LinealError(f"No value of '{name}' was drawn. {suggestion(name, possible)}")
        most_missing = sorted(possible, key=lambda name: -self.treatments[name].n_missing)[:most]
        return column_names(columns) or [name for name in self.treatments if name in most_missing]

    def _comparison(self, name: str) -> "Comparison":
        from lineal.display.plots.imputation import Comparison

        label = self._given.label(name)
        column = self._given.column(name)
        if isinstance(column, Numeric) and len(as_variable(name, column).examples) > _MOST_VALUES_AS_BARS:
            return Comparison(label, *self._values(name))
        given = as_factor(column)
        completed = [as_factor(frame.column(name)) for frame in self.frames]
        levels = given.used_levels()
        if not all(set(each.used_levels()) <= set(levels) for each in completed):  # A sum may take a new value.
            return Comparison(label, *self._values(name))
        gaps = given.codes < 0
        imputed = np.array([each.with_levels(levels).codes[gaps] for each in completed])
        return Comparison(label, given.with_levels(levels).codes[~gaps], imputed, levels)
