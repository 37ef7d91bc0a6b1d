"""The diagnostic panels of a fit with correlated errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lineal.display.plots import diagnostics, scatter, style
from lineal.errors import require_choice
from lineal.formula.labels import variable_label
from lineal.models.core.problem import LoadedProblem
from lineal.models.linear.correlation_fitting import CorrelatedFit
from lineal.numerics.arrays import Array
from lineal.numerics.correlated.autoregressive import Autoregressive
from lineal.numerics.correlated.unstructured import Unstructured

_PANELS = ("residuals", "qq", "lag", "correlation")
_MOST_ROWS_APART = 12
_MOST_LAGS = 15
_FEWEST_PAIRS = 5
_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class ErrorPanels:
    """`pearson` are the residuals over their relative SDs, and `normalised` those freed of their correlations too."""

    problem: LoadedProblem
    fit: CorrelatedFit
    fitted: Array
    pearson: Array
    normalised: Array

    def drawn(self, which: str | int | Sequence[str | int] | None) -> style.Plot:
        """Draw the panels that are named, or all."""
        names: Sequence[str | int] = _PANELS
        if isinstance(which, str | int):
            require_choice("which", which, (*_PANELS, "all", "curve", "forest"))
            names = _PANELS if which == "all" else [which]
        elif which is not None:
            names = which
        draw = dict(zip(_PANELS, (self._residuals, self._qq, self._lag, self._correlation), strict=True))
        for name in names:
            require_choice("which", name, _PANELS)
        with style.panels(len(names), size=None if len(names) == 1 else (3.3, 2.7)) as (figure, panels):
            for axes, name in zip(panels, names, strict=True):
                draw[str(name)](axes)
        return figure

    def _residuals(self, axes: Axes) -> None:
        diagnostics.smoothed(axes, self.fitted, self.normalised)
        diagnostics.zero_line(axes)
        axes.set(title="Residuals against fitted", xlabel="Fitted value", ylabel="Normalised residual")
        scatter.label_extremes(axes, self.fitted, self.normalised, np.abs(self.normalised), self.problem.model.index)

    def _qq(self, axes: Axes) -> None:
        diagnostics.normal_qq(axes, self.normalised, self.problem.model.index, "Normalised residual")

    def _lag(self, axes: Axes) -> None:
        earlier, later = self.fit.series.pairs(1)
        diagnostics.smoothed(axes, self.normalised[earlier], self.normalised[later])
        diagnostics.zero_line(axes)
        axes.set(title="Correlation that remains", xlabel="Previous normalised residual", ylabel="Normalised residual")

    def _correlation(self, axes: Axes) -> None:
        structure = self.fit.series.structure
        if isinstance(structure, Autoregressive):
            self._by_lag(axes, structure)
        else:
            self._by_pair(axes, structure)
        axes.set(title="Correlation of the errors", ylabel="Correlation")
        diagnostics.zero_line(axes)

    def _by_lag(self, axes: Axes, structure: Autoregressive) -> None:
        """Pairs of residuals are pooled by their lag, to the nearest multiple of the one at which ρ holds."""
        series = self.fit.series
        earlier, later = np.hstack([series.pairs(apart) for apart in range(1, _MOST_ROWS_APART + 1)])
        lags = (series.times[later] - series.times[earlier]) / structure.lag
        width = max(np.ceil(np.quantile(lags, 0.9) / _MOST_LAGS), 1)
        bins = np.minimum(np.round(lags / width), _MOST_LAGS + 1).astype(int)
        counts = np.bincount(bins)[: _MOST_LAGS + 1]
        shown = np.flatnonzero(counts >= min(_FEWEST_PAIRS, counts.max()))
        first = self.pearson[earlier]
        second = self.pearson[later]
        squares = np.bincount(bins, first**2) * np.bincount(bins, second**2)
        observed = np.bincount(bins, first * second)[shown] / np.sqrt(squares[shown])
        mean_lags = np.bincount(bins, lags)[shown] / counts[shown]

        along = np.linspace(0, mean_lags.max(), _CURVE_POINTS)
        if structure.is_discrete:
            along = np.unique(along.round())
        (rho,) = structure.correlations(self.fit.parameters)
        axes.plot(mean_lags * structure.lag, observed, "o", color=style.BLUE, ms=4, label="Residuals")
        axes.plot(along * structure.lag, rho**along, color=style.RED, lw=1.2, label="Model")
        axes.legend(frameon=False, fontsize=8)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=structure.lag.is_integer()))
        unit = f" ({series.time_unit})" if series.time_unit else ""
        axes.set_xlabel(style.wrapped(f"Difference in {self._time_label}{unit}"))

    def _by_pair(self, axes: Axes, structure: Unstructured) -> None:
        """Draw a line from each time to the later ones."""
        names = self.fit.series.time_names
        root = structure.root(self.fit.parameters)
        for time, row in enumerate((root @ root.T)[:-1]):
            look: dict[str, Any] = {"color": style.colour(time), "marker": style.marker(time), "ls": style.dashes(time)}
            axes.plot(range(time, len(names)), row[time:], ms=4, lw=1, **look)
        style.category_ticks(axes, names)
        axes.set_xlabel(
            style.wrapped(f"{self._time_label} (each line starts at the time that it is compared with)", 44)
        )

    @property
    def _time_label(self) -> str:
        return variable_label(self.fit.series.correlation.time, self.problem.frame.labels)
