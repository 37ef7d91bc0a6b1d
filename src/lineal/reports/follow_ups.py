"""The means, comparisons, slopes and figures that follow a term up. A figure shows the numbers of its table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lineal.analysis.effects.johnson_neyman import JohnsonNeyman, johnson_neyman
from lineal.analysis.effects.simple_slopes import SimpleSlopes, simple_slopes
from lineal.analysis.inference.comparisons import Comparisons
from lineal.analysis.inference.emmeans import MarginalMeans, emmeans
from lineal.analysis.inference.joint_tests import JointTests
from lineal.display.blocks import Block, Heading, Picture, Table
from lineal.display.result import Result
from lineal.errors import LinealError
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.predicted_grid import PredictedGrid
from lineal.models.marginal.variable import Variable
from lineal.prose import say

_MOST_COMPARED_LEVELS = 10
_MOST_JOHNSON_NEYMAN_LEVELS = 4
_MOST_PANELS = 12


@dataclass(frozen=True)
class FollowUp:
    """The results on one set of variables. The keys of their tables and figures begin with `key`."""

    key: str
    predictions: PredictedGrid
    means: MarginalMeans | None = None
    pairs: Comparisons | None = None
    slopes: SimpleSlopes | None = None
    regions: JohnsonNeyman | None = None
    simple_effects: Sequence[JointTests] = ()
    figure: Picture | None = None  # It takes the place of the usual figure of the predictions.

    @property
    def is_one_panel(self) -> bool:
        """Whether its figure can be a panel of the figure of main effects."""
        return len(self.predictions.values) == (1 if self.predictions.grid.outcome is None else 2)

    def blocks(self) -> list[Block]:
        from lineal.models.marginal.plots import lines

        blocks: list[Block] = []
        if self.means is not None and len(self.means.rows) > 2:  # Two means and their difference are in the text.
            blocks += keyed_table(self.means, f"{self.key} means")
        if self.pairs is not None and len(self.pairs.columns["contrast"]) > 1:
            blocks += keyed_table(self.pairs, f"{self.key} pairs")
        if self.slopes is not None:
            blocks += keyed_table(self.slopes, f"{self.key} slopes")
        for number, tests in enumerate(self.simple_effects):
            blocks += keyed_table(tests, f"{self.key} effects {number}")
        if self.figure is not None:
            blocks.append(self.figure)
        elif not self.is_one_panel:
            grid = self.predictions.grid
            names = list(self.predictions.values)
            title = say("Predicted {}", self.predictions.subject)
            notes = [_intervals_note([self.predictions]), *_points_note(grid), *grid.notes(names)]
            blocks.append(Picture(lines(self.predictions, points=True), title, notes, f"{self.key} figure"))
        if self.regions is not None:
            title = say(
                "Johnson-Neyman regions for the {} by {}", self.regions.effect.name, self.regions.moderator.label
            )
            blocks.append(Picture(self.regions.plot(), title, ["The band is a 95% confidence interval."]))
        return blocks


def keyed_table(result: Result, key: str) -> list[Block]:
    """Return a result's heading and its table, to which a sentence can refer by the key."""
    heading, table, *_ = result.blocks()
    assert isinstance(heading, Heading) and isinstance(table, Table)
    return [heading, replace(table, key=key)]


def follow_up(fit: Model, grid: Grid, names: list[str], key: str) -> FollowUp | None:
    """Follow up a factor or an interaction, with a numeric variable, if there is one, as the focal variable."""
    variables = sorted((grid.variables[name] for name in names), key=lambda variable: variable.levels is not None)
    most_levels = max((len(variable.levels.names) for variable in variables if variable.levels), default=0)
    if not 1 <= len(grid.with_outcome(names)) <= 3 or most_levels > _MOST_COMPARED_LEVELS:
        return None
    if any(map(grid.ties.computation_with, names)):
        return None
    focal, *others = variables
    by = [variable.name for variable in others]
    if focal.levels is not None:
        means = emmeans(fit, focal.name, by=by)
        return FollowUp(key, means, means, means.pairs())
    if not others or not grid.is_linear:
        return None
    slopes = simple_slopes(fit, focal.name, by=by)
    return FollowUp(key, slopes.predictions(grid.scale), slopes=slopes, regions=_regions(fit, variables))


def _regions(fit: Model, variables: list[Variable]) -> JohnsonNeyman | None:
    if len(variables) != 2:
        return None
    x, moderator = variables if variables[1].levels is None else reversed(variables)
    if x.levels is not None and len(x.levels.names) > _MOST_JOHNSON_NEYMAN_LEVELS:
        return None
    try:
        return johnson_neyman(fit, x.name, by=moderator.name)
    except LinealError:  # Some difference cannot be estimated, which the table of slopes shows.
        return None


def main_effects_figure(grid: Grid, follow_ups: list[FollowUp]) -> list[Block]:
    """Draw a panel for each predictor that is in no other figure, and that can vary while the others are held."""
    from lineal.models.marginal.plots import one_panel_each

    if grid.outcome is not None and len(grid.outcome.every_level) > _MOST_COMPARED_LEVELS:
        return []
    drawn = {name for each in follow_ups if not each.is_one_panel for name in each.predictions.values}
    in_terms = {name for terms in grid.problem.terms.parts for node in terms.predictors for name in node.names()}
    tied = {name for computed in grid.ties.computed for name in computed.columns}
    names = [name for name in grid.variables if name in in_terms - drawn - tied]
    # The probabilities in a table are averaged in another way than those along a curve.
    tabulated = {next(iter(each.means.values)): each.means for each in follow_ups if each.means and grid.outcome}
    effects = [
        tabulated.get(name) or PredictedGrid.along(grid, [name], grid.scale, 0.95) for name in names[:_MOST_PANELS]
    ]
    if not effects:
        return []
    notes = [_intervals_note(effects), *_points_note(grid)]
    if len(grid.variables) > len(effects[0].values):
        notes.append(_held_note(grid, names))
    if len(names) > _MOST_PANELS:
        notes.append(f"These are the first {_MOST_PANELS} of {len(names)} predictors.")
    label = effects[0].label
    subject = grid.subject(label, names) if len(names) <= 3 else say("{} by each predictor", grid.subject(label, []))
    title = say("Predicted {}", subject)
    return [Picture(one_panel_each(effects), title, notes)]


def _points_note(grid: Grid) -> list[str]:
    if grid.fit.problem.sampling is not None and grid.observed.values is not None:
        return ["Points are the sample's rows, unweighted."]
    return [] if grid.fit.problem.pictured_rows is None else ["Points are the rows that have no imputed value."]


def _held_note(grid: Grid, drawn: list[str]) -> str:
    """Say what becomes of the other predictors while one varies."""
    others = [variable for name, variable in grid.variables.items() if drawn != [name] and variable is not grid.outcome]
    are_factors = {variable.levels is not None for variable in others}
    if are_factors == {False}:
        return "Other predictors are held at their means."
    if are_factors == {True}:
        return "Other factors are averaged over."
    return "Numeric predictors are held at their means, and factors are averaged over, unless they are on the axis."


def _intervals_note(effects: list[PredictedGrid]) -> str:
    are_discrete = {each.grid.variables[next(iter(each.values))].levels is not None for each in effects}
    if len(are_discrete) > 1:
        return "Bands and error bars are 95% confidence intervals."
    return f"{'Error bars' if are_discrete.pop() else 'Bands'} are 95% confidence intervals."
