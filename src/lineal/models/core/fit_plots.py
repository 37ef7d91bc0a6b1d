"""A regression's own plots: its diagnostic panels, and each predictor's partial relation to the response."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.data.columns import Numeric, as_factor
from lineal.display.plots import diagnostics, distributions, scatter, style
from lineal.errors import LinealError, require_choice
from lineal.models.core.covariance import whitener
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import lowess

if TYPE_CHECKING:
    from lineal.models.core.regression import Regression

_DEFAULT = ("residuals", "qq", "scale_location", "leverage")


def leftovers(fit: "Regression") -> diagnostics.Leftovers:
    if not fit.df_residual or not fit.solution.rank:
        raise LinealError(
            "These plots need a model with some coefficients, and more rows than those. Change its terms."
        )
    values = (fit.eta, fit.pearson_residuals, fit.standardised_residuals, fit.hat, fit.cooks_distances)
    fitted, residuals, standardised, hat, cooks = (each[fit.counted] for each in values)
    index = fit.problem.model.index[fit.counted]
    return diagnostics.Leftovers(
        index, fitted, residuals, standardised, hat, cooks, fit.solution.rank, fit.is_generalised
    )


def diagnostic_panels(fit: "Regression", which: Any) -> style.Plot:
    names, chosen = list(diagnostics.PANELS), _DEFAULT if which is None else [which] if np.isscalar(which) else which
    for each in () if which == "all" else chosen:
        require_choice("which", each, (*names, *range(1, 7), "added_variable", "component_residual", "curve", "all"))
    wanted: list[Any] = (
        names if which == "all" else [names[each - 1] if isinstance(each, int) else each for each in chosen]
    )
    rows = leftovers(fit)
    with style.panels(len(wanted), size=None if len(wanted) == 1 else (3.3, 2.7)) as (figure, panels):
        for axes, name in zip(panels, wanted, strict=True):
            diagnostics.PANELS[name](axes, rows)
    return figure


def _chosen(x: str | Sequence[str] | None, known: list[str]) -> list[str]:
    names = known if x is None else [x] if isinstance(x, str) else list(x)
    for name in names:
        require_choice("x", name, known)
    if not names:
        raise LinealError("The model has no term that this plot suits. For interactions, use effects(...).plot().")
    return names


def added_variable(fit: "Regression", x: str | Sequence[str] | None) -> style.Plot:
    """The response against each column, with all other columns regressed out of both."""
    design, root = fit.problem.design, whitener(fit.problem, fit.solution)
    kept = {design.names[j]: j for j in fit.solution.kept[design.terms.intercept :].tolist()}
    names, index = _chosen(x, list(kept)), fit.problem.model.index[fit.counted]
    with style.panels(len(names)) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            row, slope = root[design.columns[kept[name]]], fit.estimates.coef[kept[name]]
            across = fit.problem.matrix.times(root @ row / (row @ row))[fit.counted]
            up = fit.working_residuals[fit.counted] + slope * across
            scatter.points(axes, across, up)
            axes.axline((0, 0), slope=slope, color=style.RED, lw=1.2)
            axes.set(
                xlabel=style.wrapped(f"{name} | others"), ylabel=style.wrapped(f"{fit.response_label} | others", 24)
            )
            scatter.label_extremes(axes, across, up, np.abs(across * (up - slope * across)), index, 2)
    return figure


def component_residual(fit: "Regression", x: str | Sequence[str] | None) -> style.Plot:
    """Each main effect's fitted part plus the residual. A smoother that leaves the fitted part shows a missed curve."""
    design, model = fit.problem.design, fit.problem.model
    alone = {
        label: i
        for i, label in enumerate(design.terms.labels)
        if len(design.terms.terms[i]) == 1 and not design.terms.containing(i)
    }
    names = _chosen(x, list(alone))
    with style.panels(len(names)) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            (node,), coef = design.terms.terms[alone[name]], np.zeros(len(design.columns))
            coef[design.term_columns[alone[name]]] = fit.estimates.coef[design.term_columns[alone[name]]]
            part: Array = fit.problem.matrix.times(design.padded(coef))[fit.counted]
            part -= part.mean()
            up, column, label = part + fit.working_residuals[fit.counted], model.variables[node], node.label
            if not isinstance(column, Numeric) and node not in design.codings:  # A basis is drawn against its variable.
                label = node.names()[0]
                column = model.frame.column(label)
            if node in design.codings:
                factor = as_factor(column).take(model.positions[fit.counted])
                distributions.box(
                    axes,
                    {level: up[factor.codes == factor.levels.index(level)] for level in design.codings[node].levels},
                    "",
                )
            else:
                assert isinstance(column, Numeric)
                across = model.used(column.floats)[fit.counted]
                order = across.argsort()[np.linspace(0, len(across) - 1, 300).astype(int)]
                scatter.points(axes, across, up)
                axes.plot(across[order], part[order], color=style.GREY, ls="--", lw=1)
                axes.plot(*lowess(across, up, robust_steps=3 * (not fit.is_generalised)), color=style.RED, lw=1.2)
            axes.set(xlabel=style.wrapped(model.frame.label(label)), ylabel="Component + residual")
    return figure
