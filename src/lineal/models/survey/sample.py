"""The result of `survey`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.data.columns import Factor, Numeric
from lineal.data.rearranged import are_aligned
from lineal.data.sampling import ERRORS_NOTE
from lineal.data.survey import Survey, SurveyFrame, survey_frame
from lineal.data.user_tables import as_table, changed_frame
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Meaning
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError
from lineal.formula.evaluate import Scope
from lineal.formula.labels import named_expression
from lineal.formula.model_frame import per_row
from lineal.formula.subset import in_subset
from lineal.prose import Text, join, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STRATA_SHOWN = 30
_HEADINGS = {
    "stratum": "Stratum",
    "clusters": "Clusters",
    "population": "Sum of weights",
    "min_weight": "Least weight",
    "max_weight": "Greatest weight",
}
_MEANINGS: dict[str, Meaning] = {"clusters": "count", "population": "count"}


@dataclass(frozen=True, eq=False, repr=False)
class SurveySample(Survey, Result):
    """A survey sample, to be given as `data`. It prints as a summary of its design."""

    _strata: Factor  # Of all the table's rows.

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the rows that have weight and are in the subpopulation, without their design."""
        return as_table(self._frame)

    def where(self, condition: str | ArrayLike) -> Self:
        """Return a subpopulation, such as "age > 65". Its variances still allow for the whole design.

        A row is left out where the condition is missing.
        """
        frame = survey_frame(self)
        column = per_row(condition, "The condition", Scope(frame))
        if not isinstance(column, Numeric) or column.kind != "logical":
            raise LinealError(
                'A subpopulation must be true or false in each row. Give a condition, such as "age > 65".'
            )
        rows = np.flatnonzero(in_subset(column))
        if not len(rows):
            raise LinealError("The subpopulation has no row that has weight. Check its condition against the data.")
        if isinstance(condition, str):
            note = say("The results are for the subpopulation in which {}.", named_expression(condition, frame.labels))
        else:
            note = say("The results are for a subpopulation.")
        code = f"{frame.sampling.code}.where({repr(condition) if isinstance(condition, str) else '...'})"
        sampling = replace(frame.sampling, notes=(*frame.sampling.notes, note), code=code)
        return replace(self, _frame=frame.taking(rows, sampling))

    def apply(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Self:
        """Apply a function from a table to a table, as to compute a new column. The design stays as it was declared."""
        frame = self._frame
        changed = changed_frame(frame.whole, change)
        if not are_aligned([frame.whole, changed]):
            raise LinealError(
                "The function drops, adds or reorders rows, which would part them from the design. Keep them as they "
                "are: merge with how='left', and choose a subpopulation with .where()."
            )
        return replace(self, _frame=SurveyFrame(changed, frame.rows, frame.sampling))

    def tidy(self) -> pd.DataFrame:
        """Return each stratum's numbers of rows and of clusters, and the sum and the range of its weights."""
        frame = self._frame
        strata = self._strata if frame.rows is None else self._strata.take(frame.rows)
        rows = pd.DataFrame({"weight": frame.sampling.weights, "unit": frame.sampling.stages[0].units})
        groups = rows.groupby(strata.codes)
        weights = groups["weight"]
        columns = {
            "stratum": [strata.levels[code] or "All" for code in weights.size().index],
            "n": weights.size().to_numpy(),
            "clusters": groups["unit"].nunique().to_numpy(),
            "population": weights.sum().to_numpy(),
            "min_weight": weights.min().to_numpy(),
            "max_weight": weights.max().to_numpy(),
        }
        return tidy_frame(columns)

    def glance(self) -> pd.DataFrame:
        """Return the design's sizes. `n_effective` is Kish's: the size of an equally weighted sample as precise."""
        return one_row(self._figures)

    @property
    def _figures(self) -> dict[str, Any]:
        sampling = self._frame.sampling
        weights = sampling.weights
        return {
            "n": len(weights),
            "strata": sampling.stages[0].n_strata,
            "clusters": sampling.stages[0].n_units,
            "df": sampling.df,
            "population": weights.sum(),
            "n_effective": weights.sum() ** 2 / (weights @ weights),
        }

    def blocks(self) -> list[Block]:
        strata = self.tidy()
        notes = [self._sizes(), *self._frame.sampling.notes, *self._frame.reading_note]
        if len(strata) > _MOST_STRATA_SHOWN:
            notes.insert(0, say("These are the first {} of {} strata.", _MOST_STRATA_SHOWN, len(strata)))
        shown = strata.head(_MOST_STRATA_SHOWN).assign(population=lambda table: table["population"].round().astype(int))
        if strata["clusters"].equals(strata["n"]):
            shown = shown.drop(columns="clusters")
        table = tabulate(shown, _HEADINGS, meanings=_MEANINGS, notes=notes)
        return [Heading(say("Survey design")), replace(table, is_rounded=True)]

    def _sizes(self) -> Text:
        figures = self._figures
        return say(
            "N = {}, with {} design df. The weights sum to {}, and give an effective size of {} (Kish).",
            figures["n"],
            figures["df"],
            round(figures["population"]) if figures["population"] >= 100 else apa.value(figures["population"]),
            round(figures["n_effective"]),
        )

    def _statements(self) -> list[Statement]:
        sentence = join(" ", [*self._frame.sampling.notes, self._sizes(), ERRORS_NOTE])
        return [Statement(sentence, sentence, ["design"])]

    def plot(self) -> "Figure":
        """Draw the distribution of the weights, in which any extreme ones show."""
        from lineal.display.plots import distributions, style

        with style.panels() as (figure, (axes,)):
            distributions.histogram(axes, {"": self._frame.sampling.weights}, "Sampling weight")
        return figure
