"""Each row's Mahalanobis distance from the centre of the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.describe.residualise import residualise
from lineal.analysis.describe.selection import complete_cases, numeric_columns, select_columns
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.errors import counted
from lineal.formula.labels import named, named_listing
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import invert_upper
from lineal.options import Names
from lineal.prose import console_only, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OUTLIER_P_VALUE = 0.001
_MOST_ROWS_SHOWN = 10
_QUANTILE_KNOTS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Distances(Result):
    """The result of `mahalanobis`.

    Attributes:
        squared: Each row's squared distance, which is NaN where the row is incomplete.
        names: The variables that the distances are measured on.
        notes: Sentences on the columns and rows that were left out.
    """

    squared: "pd.Series[float]"
    names: list[str]
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each of the data's, with a chi-squared p-value. An outlier has p < .001."""
        df = len(self.names)
        p_value = chisq_p_value(self.squared.to_numpy(), df)
        return self.squared.to_frame().assign(df=df, p_value=p_value, outlier=p_value < _OUTLIER_P_VALUE)

    def blocks(self) -> list[Block]:
        table = self.tidy()
        furthest = table.nlargest(_MOST_ROWS_SHOWN, "distance_squared")
        shown = furthest[["distance_squared", "p_value"]].reset_index(drop=True)
        shown.insert(0, "term", [str(label) for label in furthest.index])

        notes = [self._statements()[0].sentence, *self.notes]
        headings = {"term": paper_only("Row"), "distance_squared": say("D²")}
        return [
            Heading(say("Mahalanobis distances on {}", named_listing(self.names))),
            tabulate(shown, headings, title=console_only("The furthest rows:"), notes=notes),
        ]

    def _statements(self) -> list[Statement]:
        table = self.tidy()
        outliers = counted(int(table["outlier"].sum()), "row")
        count = say("{} of {} beyond p = .001", outliers, int(self.squared.count()))
        statements = [
            Statement(say("There {} {}.", "was" if outliers == "1 row" else "were", count), count, ["outliers"])
        ]
        for label, row in table[table["outlier"]].nlargest(_MOST_ROWS_SHOWN, "distance_squared").iterrows():
            figures = apa.test("D²", row["distance_squared"], row["p_value"])
            statements.append(labelled(f"Row {label}", figures, str(label)))
        return statements

    def plot(self) -> "Figure":
        """Draw the squared distances against the chi-squared quantiles that normal data would give."""
        from lineal.display.plots import scatter, style

        df = len(self.names)
        ordered = self.squared.dropna().sort_values()
        distances = ordered.to_numpy()
        quantiles = _chisq_quantiles(len(distances), df)
        with style.panels() as (figure, (axes,)):
            scatter.points(axes, quantiles, distances)
            axes.axline((0, 0), slope=1, color=style.GREY, ls="--", lw=0.9)
            axes.set(xlabel=f"χ² quantile ({df} df)", ylabel="Squared Mahalanobis distance")
            scatter.label_extremes(axes, quantiles, distances, quantiles, ordered.index)
        return figure


def _chisq_quantiles(n: int, df: int) -> Array:
    """Return the chi-squared quantiles that go with n sorted values.

    The quantile function is slow, but smooth in the logit of the probability, so it is interpolated on that scale.
    """
    logits = special.logit((np.arange(n) + 0.5) / n)
    knots = np.linspace(-1, 1, _QUANTILE_KNOTS) * logits[-1]
    upper_tail_areas = special.expit(-knots)
    quantiles: Array = np.interp(logits, knots, special.chdtri(df, upper_tail_areas))
    return quantiles


def mahalanobis(data: Data, columns: Names = None) -> Distances:
    """Return each row's squared Mahalanobis distance from the mean of the complete rows, as R's mahalanobis does.

    >>> li.mahalanobis(li.dataset("mtcars"), ["mpg", "hp"]).tidy()["distance_squared"].idxmax()
    'Maserati Bora'
    """
    frame, names = select_columns(data, columns)
    values, notes = numeric_columns(frame, names, named_by_user=columns is not None, fewest=1)
    names = list(values)
    complete = complete_cases(frame, values)
    matrix = column_matrix(list(values.values()), complete)
    solution = residualise(matrix, names, covariates=[], full_rank=True)

    # With covariance R'R / (n − 1), the squared distance of x is the squared length of (x − mean) R⁻¹ √(n − 1). The
    # matrix starts with a column of ones, so a first row of coefficients subtracts the mean.
    whitening = invert_upper(solution.residual_root) * np.sqrt(matrix.n_rows - 1)
    means = solution.summary.means[1:]
    distances = matrix.squared_norms(np.vstack([-means @ whitening, whitening]))

    if complete is None:
        squared = distances
    else:
        squared = np.full(frame.n_rows, np.nan)
        squared[complete] = distances
        notes.append(say("{} left {}.", counted(frame.n_rows - len(complete), "incomplete row"), either("NaN", "out")))
    shown: list[str] = [named(name, frame.labels) for name in names]
    return Distances(pd.Series(squared, index=frame.index, name="distance_squared"), shown, notes)
