"""The one or two groups of a survey that a t test compares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.samples import formula_samples, model_factors
from lineal.analysis.describe.groups import Cells
from lineal.analysis.survey.means import WeightedValues
from lineal.analysis.survey.plots import draw_groups, require_weighted_kind
from lineal.data.sampling import ERRORS_NOTE, Sampling
from lineal.data.survey import Survey, survey_frame
from lineal.display.blocks import Table
from lineal.errors import LinealError
from lineal.formula.model_frame import model_frame
from lineal.numerics.arrays import Array
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ZERO_ERROR = 1e-10  # An error that is this share of the SD is only rounding.


@dataclass(frozen=True, kw_only=True)
class SurveySamples(Samples):
    """`sampling` is the design on all the rows in use, and `rows` has each group's positions among them."""

    sampling: Sampling
    rows: list[Array]

    @cached_property
    def weighted(self) -> list[WeightedValues]:
        """Each sample with its design."""
        return [
            WeightedValues(values, self.sampling.take(rows))
            for values, rows in zip(self.values, self.rows, strict=True)
        ]

    @cached_property
    def _tested(self) -> list[WeightedValues]:
        """The one set of numbers whose mean is tested, or the two whose means are compared."""
        return [WeightedValues(self.one_sample(), self.sampling)] if self.is_one_sample else self.weighted

    @property
    def df(self) -> int:
        return self.sampling.df_of_model(len(self._tested) - 1)

    @property
    def estimate(self) -> float:
        """The mean, or the first mean less the second."""
        return sum(sign * each.mean for sign, each in zip((1, -1), self._tested, strict=False))

    @property
    def standardizer(self) -> float:
        """The root of the mean variance."""
        return math.sqrt(np.mean([each.variance for each in self._tested]))

    def error(self, d: float = 0.0) -> float:
        """Return the standard error of the estimate less d × the standardizer, which is d's own times that SD."""
        influence = np.zeros(len(self.sampling.weights))
        for sign, each, rows in zip((1, -1), self._tested, self.rows, strict=False):
            deviations = each.values - each.mean
            squares = deviations**2 * len(rows) / (len(rows) - 1)
            of_standardizer = (squares - each.variance) / (2 * len(self._tested) * self.standardizer)
            influence[rows] = each.influence(sign * deviations - d * of_standardizer)
        return self.sampling.error(influence)

    def require_error(self) -> None:
        """Refuse samples of which the design can give no standard error."""
        for name, each in zip(self.names, self._tested, strict=False):
            if not each.sampling.has_errors:
                raise LinealError(f"'{name}' lies in one cluster, so its mean has no design-based error. Widen it.")
        if not self.standardizer or self.error() <= _ZERO_ERROR * self.standardizer:
            raise LinealError(
                f"Under the design, the mean of {self.subject} has no error to test against. Check the data."
            )

    def table(self, statistics: Mapping[str, Sequence[float] | Array]) -> Table:
        return replace(super().table(statistics), notes=[say("M and SD are weighted.")])

    def draw(self, kind: str, bins: int | None = None) -> "Figure":
        """Draw each sample's weighted mean with its interval, or its weighted histogram."""
        from lineal.display.plots import distributions, style

        require_weighted_kind(kind, ("means", "histogram"))
        with style.panels() as (figure, (axes,)):
            draw_groups(axes, kind, dict(zip(self.names, self.weighted, strict=True)), self.response, self.by, bins)
            distributions.legend_for(figure, kind, self.names, self.by)
        return figure


def survey_samples(formula: object, survey: Survey, *, paired: bool | None) -> SurveySamples:
    """Return the samples of "y ~ group", "y ~ 1" or "Pair(a, b) ~ 1" in a survey."""
    if not isinstance(formula, str):
        raise LinealError("A survey sample goes with a formula. Write 'y ~ group' first.")
    frame = survey_frame(survey)
    model = model_frame(formula, frame)
    samples = formula_samples(model, paired=paired, ranks=False)
    rows = Cells.of(model_factors(model), model.n_rows).rows
    notes = [ERRORS_NOTE, *frame.sampling.notes, *samples.notes]
    return SurveySamples(
        **{**vars(samples), "notes": notes},
        sampling=frame.sampling.take(model.rows),
        rows=rows * 2 if samples.paired else rows,
    )
