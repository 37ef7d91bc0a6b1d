"""Each row's Mahalanobis distance from the centre of the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.describe.residualise import residualise
from lineal.analysis.describe.selection import complete_cases, numeric_columns, select_columns
from lineal.data.inputs import Data
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import counted, listing
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import invert_upper
from lineal.options import Names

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

        n_outliers = table["outlier"].sum()
        notes = [f"{counted(n_outliers, 'row')} of {self.squared.count():,} beyond p = .001.", *self.notes]
        return [
            Heading(f"Mahalanobis distances on {listing(self.names)}"),
            tabulate(shown, {"distance_squared": "D²"}, title="The furthest rows:", notes=notes),
        ]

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
        notes.append(f"{counted(frame.n_rows - len(complete), 'incomplete row')} left NaN.")
    return Distances(pd.Series(squared, index=frame.index, name="distance_squared"), names, notes)
