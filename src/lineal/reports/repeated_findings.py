"""The findings of a repeated-measures ANOVA, in which an interaction is told by its simple effects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineal.analysis.describe.describe import describe
from lineal.analysis.describe.description import Description
from lineal.analysis.describe.groups import Cells
from lineal.analysis.inference.comparisons import Comparisons
from lineal.analysis.inference.emmeans import MarginalMeans, emmeans
from lineal.analysis.inference.joint_tests import JointTests
from lineal.data.columns import Factor
from lineal.display.blocks import Block, Picture
from lineal.display.columns import Words
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import records
from lineal.models.core.capabilities import RepeatedMeasures
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.predicted_grid import PredictedGrid, places
from lineal.models.marginal.within_subjects import bars_note, default_factors, with_within_subject_limits
from lineal.prose import Text, join, say
from lineal.reports.findings import Finding, Findings, see, significance
from lineal.reports.follow_ups import FollowUp

_MOST_SIMPLE_EFFECTS_TOLD = 4
_MOST_CELLS_DESCRIBED = 100


class RepeatedFindings(Findings):
    """A within-subject factor is followed up at each level of the others."""

    def __init__(self, measures: RepeatedMeasures) -> None:
        super().__init__(measures.model, measures.tests)
        self._within = measures.within

    def _column_names(self, index: int) -> list[str]:
        return sorted(super()._column_names(index), key=lambda name: name not in self._within)

    def _follow_up(self, index: int) -> FollowUp | None:
        made = super()._follow_up(index)
        if made is None or made.means is None or made.is_one_panel:
            return made
        return replace(
            made,
            simple_effects=[made.means.joint_tests(), *self._converse_effects(list(made.means.values))],
            figure=means_figure(made.means, self._within, f"{made.key} figure"),
        )

    def _converse_effects(self, names: list[str]) -> list[JointTests]:
        """An interaction of two factors is also told the other way round, as by the groups' difference at each time."""
        if len(names) > 2:
            return []
        return [emmeans(self._fit, names[1], by=names[0]).joint_tests()]

    def _interaction(self, index: int) -> Finding:
        finding = super()._interaction(index)
        made = finding.follow_up
        if made is None or not made.simple_effects:
            return finding
        told = [_simple_effects(tests, f"{made.key} effects {j}") for j, tests in enumerate(made.simple_effects)]
        sentence = join(" ", [finding.statement.sentence, *told])
        return Finding(finding.statement._replace(sentence=sentence), made)

    def _which_differ(self, pairs: Comparisons, key: str) -> Text:
        """Between two levels, the simple effects are the same tests."""
        if len(set(pairs.columns["contrast"])) == 1:
            return Text()
        return super()._which_differ(pairs, key)

    def _two_levels(self, index: int, means: MarginalMeans, pairs: Comparisons) -> Statement:
        """The reader of an ANOVA looks for every effect's F, which here is the square of the difference's t."""
        tested = self._tested(index, say("The effect of {}", self._names[index]))
        return tested._replace(sentence=join(" ", [tested.sentence, super()._two_levels(index, means, pairs).sentence]))


def _simple_effects(tests: JointTests, key: str) -> Text:
    rows = records(tests.columns)
    name = rows[0]["term"]
    if len(rows) > _MOST_SIMPLE_EFFECTS_TOLD:
        count = sum(significance(row["p_value"]) == "significant" for row in rows)
        template = "The simple effect of {} was significant in {} of {} tests{}."
        return say(template, name, count or "none", len(rows), see(key))
    pieces = [
        say("{} at {}, {}", significance(row["p_value"]), place.words, tests.figures(row))
        for row, place in zip(rows, places(tests.grid, tests.settings), strict=True)
    ]
    return say("The simple effect of {} was {}; and {}{}.", name, join("; ", pieces[:-1]), pieces[-1], see(key))


def means_figure(means: PredictedGrid, within: Sequence[str], key: str = "") -> Picture:
    from lineal.models.marginal.plots import lines

    names = list(means.values)
    figure = lines(with_within_subject_limits(means, within), points=False)
    title = say("Mean {} by {}", means.label, means.grid.named(names))
    return Picture(figure, title, [bars_note(means, within), *means.grid.notes(names)], key)


def overall_figure(measures: RepeatedMeasures, follow_ups: list[FollowUp]) -> list[Block]:
    """Draw the means of the whole design, unless an interaction has a figure of them."""
    if any(each.figure is not None for each in follow_ups):
        return []
    grid = Grid(measures.model)
    means = PredictedGrid.along(grid, default_factors(grid, measures.within), grid.scale, 0.95)
    return [means_figure(means, measures.within)]


def cell_descriptives(measures: RepeatedMeasures) -> list[Block]:
    """Give the number of subjects, the mean and the SD in each combination of the factors."""
    grid = Grid(measures.model)
    values = grid.observed.values
    assert values is not None
    levels = {variable: variable.levels for variable in grid.variables.values() if variable.levels is not None}
    cells = Cells.of(
        [Factor(each.codes, tuple(map(str, range(len(each.names))))) for each in levels.values()], len(values)
    )
    if len(cells.keys) > _MOST_CELLS_DESCRIBED:
        return []
    groups = cells.split(values)
    figures = {
        "n": [len(group) for group in groups],
        "mean": [group.mean() for group in groups],
        "sd": [group.std(ddof=1) if len(group) > 1 else np.nan for group in groups],
    }
    table = tabulate(figures, title=say("Descriptive statistics for {}", measures.model.problem.response_label))
    keys = [
        Words(variable.named, variable.in_words(variable.every_level[codes]))
        for variable, codes in zip(levels, np.array(cells.keys, int).T, strict=True)
    ]
    return [replace(table, columns=[*keys, *table.columns])]


def residuals_figure(measures: RepeatedMeasures) -> list[Block]:
    residuals = describe({"Residual": measures.model.residuals.to_numpy()})
    assert isinstance(residuals, Description)
    note = "Each point is one subject's departure from the model's mean in one cell."
    return [Picture(residuals.plot("qq"), say("Normal quantile plot of the residuals"), [note])]
