"""Each row's distance from the centre of the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.describe.residual_scatter import residual_scatter
from lineal.analysis.describe.selection import Names, chosen, numeric_columns, shared_rows
from lineal.data.inputs import Data
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import counted, listing
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import invert_upper

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OUTLYING = 0.001


@dataclass(frozen=True, eq=False, repr=False)
class Distances(Result):
    """The result of `mahalanobis`."""

    squared: "pd.Series[float]"
    names: list[str]
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """A row for each of the data's, NaN where that is incomplete. The p-value is chi-squared's."""
        p_value = chisq_p_value(self.squared.to_numpy(), len(self.names))
        return self.squared.to_frame().assign(df=len(self.names), p_value=p_value, outlier=p_value < _OUTLYING)

    def blocks(self) -> list[Block]:
        table = self.tidy()
        top = table.nlargest(10, "distance_squared")
        shown = top[["distance_squared", "p_value"]].reset_index(drop=True)
        shown.insert(0, "term", list(map(str, top.index)))
        notes = [f"{counted(table['outlier'].sum(), 'row')} of {self.squared.count():,} beyond p = .001.", *self.notes]
        furthest = tabulate(shown, {"distance_squared": "D²"}, title="The furthest rows:", notes=notes)
        return [Heading(f"Mahalanobis distances on {listing(self.names)}"), furthest]

    def plot(self) -> "Figure":
        """The squared distances against the chi-squared quantiles that normal data would give."""
        from lineal.display.plots import scatter, style

        ordered = self.squared.dropna().sort_values()
        shares = (np.arange(len(ordered)) + 0.5) / len(ordered)
        knots = np.linspace(-1, 1, 400) * special.logit(
            shares[-1]
        )  # The quantile function is slow, and smooth in these.
        x = np.interp(special.logit(shares), knots, special.chdtri(len(self.names), special.expit(-knots)))
        with style.panels() as (figure, (axes,)):
            scatter.points(axes, x, ordered.to_numpy())
            axes.axline((0, 0), slope=1, color=style.GREY, ls="--", lw=0.9)
            axes.set(xlabel=f"χ² quantile ({len(self.names)} df)", ylabel="Squared Mahalanobis distance")
            scatter.label_extremes(axes, x, ordered.to_numpy(), x, ordered.index)
        return figure


def mahalanobis(data: Data, columns: Names = None) -> Distances:
    """Squared Mahalanobis distances from the mean of the complete rows, as R's mahalanobis gives them.

    >>> li.mahalanobis(li.dataset("mtcars"), ["mpg", "hp"]).tidy()["distance_squared"].idxmax()
    'Maserati Bora'
    """
    frame, names = chosen(data, columns)
    found, notes = numeric_columns(frame, names, named=columns is not None, least=1)
    rows = shared_rows(frame, found)
    matrix = column_matrix(list(found.values()), rows)
    solution = residual_scatter(matrix, list(found), [], invertible=True)
    whitener = invert_upper(solution.residual_root) * np.sqrt(matrix.n_rows - 1)
    squared = np.full(frame.n_rows, np.nan)
    centred = np.vstack([-solution.summary.means[1:] @ whitener, whitener])
    squared[slice(None) if rows is None else rows] = matrix.squared_norms(centred)
    notes += [] if rows is None else [f"{counted(frame.n_rows - len(rows), 'incomplete row')} left NaN."]
    return Distances(pd.Series(squared, frame.index, name="distance_squared"), list(found), notes)
