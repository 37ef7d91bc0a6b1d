"""A model's own plots: its curve, its diagnostic panels, and each predictor's partial relation to the response."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.display import numbers
from lineal.display.plots import diagnostics, distributions, scatter, style
from lineal.display.plots.forest import Series, forest
from lineal.display.plots.groups import Caterpillar, caterpillars
from lineal.errors import LinealError, require_choice
from lineal.formula.labels import variable_label
from lineal.formula.syntax import Node
from lineal.models.core.count_plots import rootogram_plot
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.random_effects import GroupEffects, RandomEffects
from lineal.models.core.residuals import Residuals
from lineal.models.core.stubs import design_stubs
from lineal.models.core.wording import coefficient_stubs, exponentiated, intercept_names, shared_ratio
from lineal.models.marginal import plots
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.predicted_grid import PredictedGrid
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import lowess
from lineal.numerics.glm.counts import Counts
from lineal.options import Names, as_list, refuse_unused

_DEFAULT_PANELS = ("residuals", "qq", "scale_location", "leverage")
_OTHER_PLOTS = ("added_variable", "component_residual", "curve", "forest", "rootogram", "all")
_LINE_POINTS = 300


def plot_of(fit: ModelProtocol, which: str | int | Sequence[str | int] | None, x: Names, by: str | None) -> style.Plot:
    """Choose the plot that the arguments ask for, and refuse any argument that it would ignore."""
    if which == "curve" or (which is None and (x is not None or by is not None)):
        return _curve(fit, x, by)
    if which == "forest":
        refuse_unused("a forest plot shows every coefficient", x=x is not None, by=by is not None)
        return forest_plot(fit, 0.95, "Estimate")
    if which == "rootogram":
        refuse_unused("a rootogram shows the response alone", x=x is not None, by=by is not None)
        if fit.problem.sampling is not None:
            raise LinealError("A rootogram does not allow for a survey's design. Use plot('curve').")
        counts = fit.capability(Counts)
        if counts is None:
            raise LinealError("A rootogram is for a Poisson or negative binomial glm. Choose another plot.")
        return rootogram_plot(counts, fit.problem.response_label)
    rows = fit.capability(Residuals)
    random = fit.capability(RandomEffects)
    if random is not None:
        if isinstance(which, str):
            require_choice("which", which, ("caterpillar", "groups", "curve", "forest", "all", *diagnostics.PANELS))
        rows = random.residuals()
    if rows is None:
        if which is None:
            return _curve(fit, x, by)
        if fit.problem.sampling is not None:
            raise LinealError("That plot does not allow for a survey's design. check(fit).plot() draws its residuals.")
        raise LinealError(f"A {fit.title} has no diagnostic plots. Use plot('curve'), or effects(...).plot().")
    if which in ("residuals", 1) and (x is not None or by is not None):
        return _residuals_against(rows, x, by)
    if by is not None:
        raise LinealError("by= is for the plots 'curve' and 'residuals'. Choose one of those, or leave it out.")
    if which == "added_variable":
        return _added_variable(rows, x)
    if which == "component_residual":
        return _component_residual(rows, x)
    if x is not None:
        raise LinealError(
            "x= is for the plots 'curve', 'residuals', 'added_variable' and 'component_residual'. Choose one of those,"
            " or leave it out."
        )
    return _diagnostic_panels(rows, which)


def forest_plot(fit: ModelProtocol, level: float, quantity: str) -> style.Plot:
    """Draw the coefficients other than the intercept, as ratios under a log or logit link."""
    columns = fit.estimates.coefficient_columns(level)
    rows = np.column_stack([columns[key] for key in ("estimate", "conf_low", "conf_high")])
    ratio = shared_ratio(fit) if quantity == "Estimate" else ""
    if ratio:
        rows = exponentiated(rows)
    intercepts = intercept_names(fit)
    stubs = [stub for stub in coefficient_stubs(fit) if stub.name not in intercepts]
    series = Series("", dict(zip(fit.estimates.names, rows.tolist(), strict=True)))
    label = f"{ratio.capitalize() or quantity}, with {numbers.percent(level)} CI"
    return forest(stubs, [series], label, is_ratio=bool(ratio))


def caterpillar_plot(groupings: Sequence[GroupEffects]) -> style.Plot:
    """Draw each effect that varies. A grouping's groups are in the order of its first such effect."""
    effects = []
    for grouping in groupings:
        varying = np.flatnonzero(grouping.sds)
        if not len(varying):
            continue
        order = np.argsort(grouping.modes[varying[0]], kind="stable")
        levels = [grouping.levels[group] for group in order]
        for j in varying.tolist():
            label = grouping.effect_labels[j]
            effects.append(
                Caterpillar(grouping.label, label, levels, grouping.modes[j, order], grouping.errors[j, order])
            )
    if not effects:
        raise LinealError(
            "No random effect varies between the groups, so there is nothing to draw. Use li.lm or li.glm."
        )
    return caterpillars(effects)


def _curve(fit: ModelProtocol, x: Names, by: str | None) -> style.Plot:
    grid = Grid(fit, weights="proportional")
    names = [name for name in grid.variables if name != by][:1] if x is None else as_list(x)
    if by is not None:
        names.append(by)
    return plots.lines(PredictedGrid.along(grid, names, grid.scale, 0.95), points=True)


def plotted_residuals(rows: Residuals) -> diagnostics.ResidualDiagnostics:
    """Gather what the diagnostic panels draw."""
    if not rows.fit.df_residual or not rows.fit.rank:
        raise LinealError(
            "These plots need a model with some coefficients, and more rows than those. Change its terms."
        )
    counted = rows.counted
    return diagnostics.ResidualDiagnostics(
        rows.problem.model.index[counted],
        rows.eta[counted],
        rows.pearson[counted],
        rows.standardised[counted],
        rows.leverage[counted],
        rows.cooks_distances[counted],
        rows.fit.rank,
        rows.fit.is_generalised,
    )


def _panel_names(which: str | int | Sequence[str | int] | None) -> list[str]:
    names = list(diagnostics.PANELS)
    if which is None:
        return list(_DEFAULT_PANELS)
    if which == "all":
        return names
    numbers = range(1, len(names) + 1)
    if isinstance(which, str | int | np.integer):
        require_choice("which", which, (*names, *numbers, *_OTHER_PLOTS))
        which = [which]
    chosen = []
    for each in which:
        require_choice("which", each, (*names, *numbers))
        chosen.append(each if isinstance(each, str) else names[each - 1])
    return chosen


def _diagnostic_panels(rows: Residuals, which: str | int | Sequence[str | int] | None) -> style.Plot:
    names = _panel_names(which)
    values = plotted_residuals(rows)
    with style.panels(len(names), size=None if len(names) == 1 else (3.3, 2.7)) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            diagnostics.PANELS[name](axes, values)
    return figure


def _counted_column(rows: Residuals, name: str) -> Numeric | Factor:
    return rows.problem.frame.column(name).take(rows.problem.model.positions[rows.counted])


def _draw_boxes(axes: Any, values: Array, factor: Factor) -> None:
    by_level = {level: values[factor.codes == factor.levels.index(level)] for level in factor.used_levels()}
    distributions.box(axes, by_level, "")


def _draw_smoother(axes: Any, x: Array, y: Array, rows: Residuals) -> None:
    # The residuals of a glm are lopsided, which a robust smoother would take for outliers.
    robust_steps = 0 if rows.fit.is_generalised else 3
    axes.plot(*lowess(x, y, robust_steps=robust_steps), color=style.RED, lw=1.2)


def _residuals_against(rows: Residuals, x: Names, by: str | None) -> style.Plot:
    """Draw the residuals against columns of the data, in the model or not, or else against the fitted values."""
    frame = rows.problem.frame
    values = plotted_residuals(rows)
    across: dict[str, Numeric | Factor] = {values.fitted_label: Numeric(values.fitted)}
    if x is not None:
        across = {frame.label(name): _counted_column(rows, name) for name in as_list(x)}
    groups = None
    if by is not None:
        groups = as_factor(_counted_column(rows, by))
        groups = groups.with_levels(groups.used_levels())
        if any(isinstance(column, Factor) for column in across.values()):
            raise LinealError("by= colours the points along a numeric x, and this x has groups. Leave it out.")

    with style.panels(len(across)) as (figure, panels):
        for axes, (label, column) in zip(panels, across.items(), strict=True):
            if isinstance(column, Factor):
                _draw_boxes(axes, values.residuals, column)
            else:
                known = ~np.isnan(column.floats)
                codes = None if groups is None else groups.codes[known]
                scatter.points(axes, column.floats[known], values.residuals[known], codes)
                if groups is None:
                    _draw_smoother(axes, column.floats[known], values.residuals[known], rows)
            diagnostics.zero_line(axes)
            axes.set(xlabel=style.wrapped(label), ylabel="Pearson residual" if rows.fit.is_generalised else "Residual")
        if by is not None and groups is not None:
            style.group_legend(figure, list(groups.levels), frame.label(by))
    return figure


def _chosen(x: Names, known: list[str]) -> list[str]:
    names = known if x is None else as_list(x)
    for name in names:
        require_choice("x", name, known)
    if not names:
        raise LinealError("The model has no term that this plot suits. For interactions, use effects(...).plot().")
    return names


def _added_variable(rows: Residuals, x: Names) -> style.Plot:
    """Draw the response against each column, with all other columns regressed out of both."""
    problem = rows.problem
    design = problem.design
    solution = rows.fit.solution
    slopes = solution.kept[int(design.terms.intercept) :].tolist()
    position_of = {design.names[j]: j for j in slopes}
    names = _chosen(x, list(position_of))
    index = problem.model.index[rows.counted]
    stubs = design_stubs(problem, design)
    response_label = style.wrapped(f"{problem.response_label} | others", 24)
    with style.panels(len(names)) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            position = position_of[name]
            slope = solution.coef[position, 0]
            # A column's residual on the others is X (X'WX)⁻¹ e, scaled to have a weight of 1 on that column.
            own_row = rows.whitener[design.columns[position]]
            across = problem.matrix.times(rows.whitener @ own_row / (own_row @ own_row))[rows.counted]
            residuals = rows.working[rows.counted]
            up = residuals + slope * across
            scatter.points(axes, across, up)
            axes.axline((0, 0), slope=slope, color=style.RED, lw=1.2)
            axes.set(xlabel=style.wrapped(stubs[position].in_full + " | others"), ylabel=response_label)
            scatter.label_extremes(axes, across, up, np.abs(across * residuals), index, 2)
    return figure


def _component_residual(rows: Residuals, x: Names) -> style.Plot:
    """Draw each main effect's fitted part plus the residual. A smoother that leaves that part shows a missed curve."""
    terms = rows.problem.design.terms
    alone = {label: i for i, label in enumerate(terms.labels) if len(terms.terms[i]) == 1 and not terms.containing(i)}
    names = _chosen(x, list(alone))
    with style.panels(len(names)) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            (node,) = terms.terms[alone[name]]
            _draw_component(axes, rows, node, rows.problem.design.term_columns[alone[name]])
    return figure


def _draw_component(axes: Any, rows: Residuals, node: Node, columns: range) -> None:
    problem = rows.problem
    coef = np.zeros(len(problem.design.columns))
    coef[columns] = rows.fit.solution.coef[columns, 0]
    component = problem.matrix.times(problem.design.padded(coef))[rows.counted]
    component -= component.mean()
    up = component + rows.working[rows.counted]
    label = variable_label(node, problem.frame.labels)
    column = problem.model.variables[node].take(problem.model.positions[rows.counted])
    if node in problem.design.codings:
        _draw_boxes(axes, up, as_factor(column))
    else:
        if not isinstance(column, Numeric):  # A basis is drawn against its variable.
            label = problem.frame.label(node.names()[0])
            column = _counted_column(rows, node.names()[0])
        assert isinstance(column, Numeric)
        across = column.floats
        order = across.argsort()[np.linspace(0, len(across) - 1, _LINE_POINTS).astype(int)]
        scatter.points(axes, across, up)
        axes.plot(across[order], component[order], color=style.GREY, ls="--", lw=1)
        _draw_smoother(axes, across, up, rows)
    axes.set(xlabel=style.wrapped(label), ylabel="Component + residual")
