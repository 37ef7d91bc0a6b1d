"""The findings of an ordinal or a multinomial model."""

from dataclasses import replace
from functools import cached_property

from lineal.analysis.effects.simple_slopes import simple_slopes
from lineal.analysis.inference.emmeans import emmeans
from lineal.display import apa
from lineal.display.statements import Statement
from lineal.display.tidy import records
from lineal.errors import LinealError
from lineal.models.core.anova_table import Anova
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.models.core.scales import Scale
from lineal.models.core.stubs import design_stubs
from lineal.models.core.wording import estimate_words
from lineal.models.marginal.grid import Grid, crossed
from lineal.models.marginal.predicted_grid import PredictedGrid, places
from lineal.numerics.glm.links import LINKS
from lineal.prose import Text, capitalised, join, say
from lineal.reports.findings import Finding, Findings, see
from lineal.reports.follow_ups import FollowUp, follow_up

_LEVEL = 0.95
_MOST_OUTCOMES_FOLLOWED = 10
_MOST_OUTCOMES_TOLD = 4


def findings_of(fit: Model, tests: Anova) -> Findings:
    """Return the kind of findings that suits a model's response."""
    categories = fit.capability(Categories)
    if categories is None:
        return Findings(fit, tests)
    return OrdinalFindings(fit, tests) if categories.is_ordered else MultinomialFindings(fit, tests)


class _CategoryFindings(Findings):
    """Effects are told on the link's scale, and tables and figures give the outcomes' probabilities."""

    @cached_property
    def _probabilities(self) -> Grid:
        return Grid(self._fit)

    def _made(self, names: list[str], key: str) -> FollowUp | None:
        grid = self._probabilities
        assert grid.outcome is not None
        if len(grid.outcome.every_level) > _MOST_OUTCOMES_FOLLOWED:
            return None
        variables = sorted((grid.variables[name] for name in names), key=lambda variable: variable.levels is not None)
        if len(variables) == 2 and variables[0].levels is None:
            x, moderator = (variable.name for variable in variables)
            predictions = PredictedGrid.along(grid, [x, moderator], grid.scale, _LEVEL)
            return FollowUp(key, predictions, slopes=simple_slopes(self._fit, x, by=moderator))
        try:
            return follow_up(self._fit, grid, names, key)
        except LinealError:  # There are too many other factors to average the probabilities over.
            return None

    def _associated(self, index: int, pointer: str = "") -> Statement:
        verdict = apa.significantly(self._p_values[index], _LEVEL, "significantly", "not significantly")
        figures = self._tests.test_words(index)
        words = self._names[index], verdict, self._response.name, figures, pointer
        return Statement(
            capitalised(say("{} was {} associated with {}, {}{}.", *words)), figures, [self._terms[index].label]
        )

    def _comparison(self, index: int) -> Text:
        """Say what the one coefficient of a term compares, as the subject of a sentence."""
        design = self._fit.problem.design
        stub = design_stubs(self._fit.problem, design)[design.term_columns[index][0]]
        if self._is_indicator(index):
            return say("{} = 1, compared with 0,", stub.in_full)
        if stub.reference:
            return say("{} = {}, compared with {},", stub.group, stub.label, stub.reference)
        return say("{}" if self._is_coded(self._variables(index)) else "each additional unit of {}", stub.in_full)


class OrdinalFindings(_CategoryFindings):
    """Levels are compared by the odds of a higher category, or under another link on the latent scale."""

    def __init__(self, fit: Model, tests: Anova) -> None:
        super().__init__(fit, tests, Grid(fit, on_link=True))

    def _made(self, names: list[str], key: str) -> FollowUp | None:
        made = super()._made(names, key)
        if made is None or made.means is None:
            return made
        focal, *by = (name for name in made.means.values if name in self._grid.variables)
        latent = emmeans(self._fit, focal, by=by, scale="link")
        if ratio := self._fit.predictors[0].scale.ratio:
            latent = replace(latent, scale=Scale(LINKS["log"], "latent", ratio))
        title = say("Comparisons of {}", self._grid.subject(self._fit.problem.response_label, latent.values))
        return replace(made, pairs=replace(latent.pairs(), title=title))

    def _factor(self, index: int) -> Finding:
        made = self._follow_up(index)
        if made is None or made.pairs is None:
            return Finding(self._associated(index))
        pointer = see(f"{made.key} means")
        rows = records(made.pairs.columns)
        if not self._is_significant(index):
            return Finding(self._associated(index, pointer), made)
        if len(rows) > 1:
            statement = self._associated(index, pointer)
            sentence = join(" ", [statement.sentence, self._which_differ(made.pairs, made.key)])
            return Finding(statement._replace(sentence=sentence), made)
        (name,) = self._column_names(index)
        variable = self._grid.variables[name]
        first, second = variable.in_words(variable.every_level)
        change = self._response.change(emmeans(self._fit, name, scale="link").pairs().columns["estimate"][0])
        figures = made.pairs.figures(rows[0])
        words = variable.label, second, first, change, figures, pointer
        sentence = say("{} = {}, compared with {}, was associated with {}, {}{}.", *words)
        return Finding(Statement(sentence, figures, [self._terms[index].label]), made)


class MultinomialFindings(_CategoryFindings):
    """A term is tested over all the outcomes at once. Only if that is significant are the outcomes told one by one."""

    def _finding(self, index: int) -> Finding:
        variables = self._variables(index)
        names = self._column_names(index)
        if len(variables) > 1:
            return self._interaction(index)
        is_factor = len(names) == 1 and self._grid.variables[names[0]].levels is not None and self._is_coded(variables)
        made = self._follow_up(index) if is_factor else None
        statement = self._associated(index, "" if made is None else see(f"{made.key} means"))
        sentences = [statement.sentence]
        has_one_slope = self._fit.problem.design.widths[index] == 1 and not self._terms[index].containing
        is_in_a_curve = len(names) == 1 and bool(self._others_of(names[0], index))
        if self._is_significant(index) and has_one_slope and not is_in_a_curve:
            sentences += self._against_reference(index)
        elif self._is_significant(index) and made is not None and made.pairs is not None:
            sentences.append(self._which_differ(made.pairs, made.key))
        return Finding(statement._replace(sentence=join(" ", sentences)), made)

    def _against_reference(self, index: int) -> list[str]:
        (column,) = self._fit.problem.design.term_columns[index]
        pieces = []
        for predictor in self._fit.predictors:
            row = self._coefficients[predictor.columns[column]]
            if row["p_value"] < 1 - _LEVEL:
                change = self._response.ratio_change(row["estimate"], say("the odds of {}", predictor.name))
                pieces.append(say("{}, {}", change, estimate_words(self._fit, row, _LEVEL)))
        if not pieces:
            return ["No one outcome's odds against the reference changed significantly."]
        if len(pieces) > _MOST_OUTCOMES_TOLD:
            return [
                say(
                    "The odds of {} outcomes against the reference changed significantly{}.",
                    len(pieces),
                    see("coefficients"),
                )
            ]
        return [capitalised(say("{} was associated with {}.", self._comparison(index), join("; and with ", pieces)))]

    def _slope_sentences(self, made: FollowUp) -> list[str]:
        """There is a slope for each outcome at each value of the moderator, so only the significant ones are told."""
        slopes = made.slopes
        assert slopes is not None
        grid = slopes.effect.grid
        (moderator, values), (outcome, outcomes) = crossed(slopes.values).items()
        rows = zip(
            places(grid, {moderator: values}),
            grid.variables[outcome].in_words(outcomes),
            records(slopes.columns),
            strict=True,
        )
        pieces = [
            say(
                "{} for {} at {}, {}",
                "positive" if row["estimate"] > 0 else "negative",
                versus,
                place.words,
                estimate_words(self._fit, row, _LEVEL),
            )
            for place, versus, row in rows
            if row["p_value"] < 1 - _LEVEL
        ]
        pointer = see(f"{made.key} slopes")
        if not 0 < len(pieces) <= _MOST_OUTCOMES_TOLD:
            count = len(pieces) or "none"
            return [say("The {} was significant in {} of {} tests{}.", slopes.effect.name, count, len(values), pointer)]
        return [say("The {} was significantly {}{}.", slopes.effect.name, join("; and ", pieces), pointer)]
