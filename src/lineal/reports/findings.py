"""A results section in APA style. It describes associations, and never claims a cause."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.effects.turning_points import turning_points
from lineal.analysis.inference.comparisons import Comparisons
from lineal.analysis.inference.emmeans import MarginalMeans
from lineal.analysis.inference.term_tests import TermColumns, term_names, terms_of_predictors
from lineal.display import apa
from lineal.display.statements import Statement
from lineal.display.tidy import records
from lineal.errors import LinealError
from lineal.formula.labels import named_variable
from lineal.formula.terms import Term
from lineal.models.core.anova_table import Anova
from lineal.models.core.model import Model
from lineal.models.core.wording import coefficient_stubs, estimate_words
from lineal.models.marginal.grid import Grid, crossed
from lineal.models.marginal.predicted_grid import estimated, places
from lineal.prose import Text, capitalised, join, of_runs, reference_to, runs_of, say, series
from lineal.reports.follow_ups import FollowUp, follow_up
from lineal.reports.response_words import ResponseWords

_LEVEL = 0.95
_MOST_TERMS = 20
_MOST_FOLLOW_UPS = 8
_MOST_MEANS_TOLD = 8
_MOST_EFFECTS_TOLD = 9
_MOST_PAIRS_TOLD = 3


def significance(p_value: float) -> str:
    if math.isnan(p_value):
        return "undetermined"
    return apa.significantly(p_value, _LEVEL, "significant", "not significant")


def see(*keys: str) -> Text:
    """Return the words that point to some tables or figures, which only a paper numbers."""
    return Text("", runs_of(say(" (see {})", series([reference_to(key) for key in keys]))))


@dataclass(frozen=True)
class Finding:
    """What is said of one term, and the tables and figures that go with it."""

    statement: Statement
    follow_up: FollowUp | None = None
    starts_paragraph: bool = False


class Findings:
    """A term is told unless it is part of a significant interaction, within which it has no one value."""

    def __init__(self, fit: Model, tests: Anova, grid: Grid | None = None) -> None:
        self._fit = fit
        self._tests = tests
        self._grid = grid or Grid(fit)
        self._response = ResponseWords(fit)
        self._terms = terms_of_predictors(fit.predictors)
        self._names = term_names(fit)
        self._p_values = tests.columns["p_value"]
        self._variables_of = dict(zip(fit.problem.design.terms.labels, fit.problem.design.terms.terms, strict=True))
        self._n_follow_ups = 0

    def all(self) -> list[Finding]:
        """Return the findings, with the interactions first."""
        told = [index for index in range(len(self._terms)) if self._is_told(index)]
        told.sort(key=lambda index: -len(self._variables(index)))
        findings = [self._finding(index) for index in told[:_MOST_TERMS]]
        if len(told) > _MOST_TERMS:
            others = "other term is" if len(told) == _MOST_TERMS + 1 else f"other {len(told) - _MOST_TERMS} terms are"
            findings.append(Finding(Statement(f"The {others} in the tables.")))
        return findings

    def _variables(self, index: int) -> Term:
        return self._variables_of.get(self._terms[index].label, ())

    def _is_significant(self, index: int) -> bool:
        return bool(self._p_values[index] < 1 - _LEVEL)

    def _is_told(self, index: int) -> bool:
        is_inside_interaction = any(self._is_significant(above) for above in self._terms[index].containing)
        return not math.isnan(self._p_values[index]) and not is_inside_interaction and not self._is_under_a_curve(index)

    def _is_under_a_curve(self, index: int) -> bool:
        """Say whether a term is the x of a significant x², and so has no one slope."""
        variables = self._variables(index)
        if len(variables) != 1 or variables[0].kind != "name":
            return False
        return any(self._is_significant(other) for other in self._others_of(variables[0].value, index))

    def _others_of(self, name: str, index: int) -> list[int]:
        """Return the other main effects that are made of one column alone."""
        return [
            other
            for other in range(len(self._terms))
            if other != index and [node.names() for node in self._variables(other)] == [[name]]
        ]

    def _column_names(self, index: int) -> list[str]:
        names = (name for node in self._variables(index) for name in node.names())
        return [name for name in dict.fromkeys(names) if name in self._grid.variables]

    def _follow_up(self, index: int) -> FollowUp | None:
        if self._n_follow_ups == _MOST_FOLLOW_UPS:
            return None
        made = self._made(self._column_names(index), f"term {index}")
        self._n_follow_ups += made is not None
        return made

    def _made(self, names: list[str], key: str) -> FollowUp | None:
        return follow_up(self._fit, self._grid, names, key)

    def _finding(self, index: int) -> Finding:
        variables = self._variables(index)
        names = self._column_names(index)
        is_of_one_column = len(variables) == 1 and len(names) == 1
        if len(variables) > 1:
            return self._interaction(index)
        if is_of_one_column and self._grid.variables[names[0]].levels is not None and self._is_coded(variables):
            return self._factor(index)
        if is_of_one_column and (len(self._terms[index].columns) > 1 or self._others_of(names[0], index)):
            return self._curve(index, names[0])
        if variables and len(self._terms[index].columns) == 1:
            return self._slope(index)
        return Finding(self._tested(index, say("The association with {}", self._names[index])))

    def _is_coded(self, variables: Term) -> bool:
        return variables[0] in self._fit.problem.design.codings

    def _tested(self, index: int, subject: str, pointer: str = "") -> Statement:
        figures = self._tests.test_words(index)
        sentence = say("{} was {}, {}{}.", subject, significance(self._p_values[index]), figures, pointer)
        return Statement(sentence, figures, [self._terms[index].label])

    @cached_property
    def _coefficients(self) -> list[dict[str, float]]:
        return records(self._fit.estimates.coefficient_columns(_LEVEL))

    def _slope(self, index: int) -> Finding:
        """Inside an interaction that is not significant, the slope is the one at the others' means."""
        term = self._terms[index]
        (node,) = self._variables(index)
        row = self._coefficients[term.columns[0]]
        opening = ""
        if term.containing:
            averaged = self._average_slope(term, index)
            if averaged is None:
                return Finding(self._tested(index, say("The association with {}", self._names[index])))
            row = averaged
            opening = "on average, "
        figures = estimate_words(self._fit, row, _LEVEL)
        label = coefficient_stubs(self._fit)[term.columns[0]].in_full
        if not row["p_value"] < 1 - _LEVEL:
            claim = say("{} was not significantly associated with {}", label, self._response.name)
        elif self._is_indicator(index):
            claim = say(
                "{} = 1, compared with 0, was associated with {}", label, self._response.change(row["estimate"])
            )
        elif node in self._fit.problem.design.codings:
            claim = say("{} was associated with {}", label, self._response.change(row["estimate"]))
        else:
            claim = say(
                "each additional unit of {} was associated with {}", label, self._response.change(row["estimate"])
            )
        return Finding(Statement(capitalised(say(opening) + say("{}, {}.", claim, figures)), figures, [term.label]))

    def _is_indicator(self, index: int) -> bool:
        (node,) = self._variables(index)
        variable = self._grid.variables.get(node.value) if node.kind == "name" else None
        return variable is not None and variable.levels is not None and variable.levels.names == [0, 1]

    def _average_slope(self, term: TermColumns, index: int) -> dict[str, float] | None:
        (node,) = self._variables(index)
        if node.kind != "name" or node.value not in self._grid.variables or not self._grid.is_linear:
            return None
        rows = ConditionalEffect(self._grid, self._grid.variables[node.value]).rows({})
        return records(estimated(self._fit.estimates, rows[:, 0], _LEVEL))[0]

    def _curve(self, index: int, name: str) -> Finding:
        label = self._grid.variables[name].label
        subject = say("The curved association with {}", label)
        if self._fit.problem.design.widths[index] == 1:
            subject = say("The term {}", self._names[index])
        statement = self._tested(index, subject)
        if not self._is_significant(index) or not self._grid.is_linear:
            return Finding(statement)
        try:
            turns = turning_points(self._fit, name)
        except LinealError:  # The variable's terms add up to a straight line.
            return Finding(statement)
        is_inside = turns.columns["in_range"]
        told = [each.sentence for each, inside in zip(turns._statements(), is_inside, strict=False) if inside]
        return Finding(statement._replace(sentence=join(" ", [statement.sentence, *(told or [self._trend(name)])])))

    def _trend(self, name: str) -> Text:
        """Describe a curve that does not turn by its ends."""
        variable = self._grid.variables[name]
        ends = np.array(variable.range)
        first, last = self._grid.scale.inverse(self._grid.rows({name: ends}) @ np.append(self._fit.estimates.coef, 1))
        return say(
            "As {} went from {} to {}, the {} {} from {} to {}.",
            variable.label,
            *variable.in_words(ends),
            self._response.mean,
            "rose" if last > first else "fell",
            apa.value(first),
            apa.value(last),
        )

    def _factor(self, index: int) -> Finding:
        (node,) = self._variables(index)
        name = named_variable(node, self._fit.problem.frame.labels)
        made = self._follow_up(index)
        if made is None or made.means is None or made.pairs is None:
            return Finding(self._tested(index, say("The association with {}", name)))
        if len(made.pairs.columns["contrast"]) == 1 and not np.isnan(made.pairs.columns["p_value"][0]):
            return Finding(self._two_levels(index, made.means, made.pairs), made)
        figures = self._tests.test_words(index)
        verdict = apa.significantly(self._p_values[index], _LEVEL, "differed", "did not differ")
        sentences: list[str] = [say("The {} {} significantly by {}, {}.", self._response.mean, verdict, name, figures)]
        if np.isnan(made.means.columns["estimate"]).any():
            sentences.append("Its adjusted means cannot all be estimated, as some combination of levels has no rows.")
        elif self._grid.outcome is None:
            sentences.append(self._means_sentence(index, made.means, made.key))
            if self._is_significant(index):
                sentences.append(self._which_differ(made.pairs, made.key))
        return Finding(Statement(join(" ", sentences), figures, [self._terms[index].label]), made)

    def _two_levels(self, index: int, means: MarginalMeans, pairs: Comparisons) -> Statement:
        """The difference between two means is its own test."""
        (row,) = records(pairs.columns)
        first, second = (place.words for place in places(means.grid, means.values))
        first_mean, second_mean = _written_means(means)
        if self._reference(index) == _level_names(means)[0]:
            first_mean += ", the reference"
        direction = "higher" if means.columns["estimate"][1] > means.columns["estimate"][0] else "lower"
        comparison = apa.significantly(
            row["p_value"],
            _LEVEL,
            f"was significantly {direction} for {{}} ({{}}) than for {{}} ({{}})",
            "did not differ significantly between {} ({}) and {} ({})",
        )
        claim = say(comparison, second, second_mean, first, first_mean)
        opening = "Adjusted for the other predictors, the" if len(self._grid.variables) > 1 else "The"
        figures = pairs.figures(row)
        sentence = say("{} {} {}, {}.", opening, self._response.mean, claim, figures)
        return Statement(sentence, figures, [self._terms[index].label])

    def _means_sentence(self, index: int, means: MarginalMeans, key: str) -> Text:
        estimates = means.columns["estimate"]
        pieces = []
        for level, mean in zip(_level_names(means), _written_means(means), strict=True):
            pieces.append(
                say("{} for {}{}", mean, level, " (the reference)" if level == self._reference(index) else "")
            )
        opening = "Adjusted for the other predictors, it" if len(self._grid.variables) > 1 else "It"
        if len(pieces) > _MOST_MEANS_TOLD:
            lowest = pieces[int(np.nanargmin(estimates))]
            highest = pieces[int(np.nanargmax(estimates))]
            return say("{} ranged from {} to {}{}.", opening, lowest, highest, see(f"{key} means"))
        return say("{} was {}{}.", opening, series(pieces), see(f"{key} means"))

    def _reference(self, index: int) -> str:
        first_column: int = self._terms[index].columns[0]
        return coefficient_stubs(self._fit)[first_column].reference

    def _which_differ(self, pairs: Comparisons, key: str) -> Text:
        named = zip(pairs.names, records(pairs.columns), strict=True)
        rows = [(name, row) for name, row in named if not math.isnan(row["p_value"])]
        clear = [(name, row) for name, row in rows if row["p_value"] < 1 - _LEVEL]
        count_words = {0: "neither", 1: "one", 2: "both"} if len(rows) == 2 else {0: "none", len(rows): "all"}
        count = count_words.get(len(clear), f"{len(clear)}")
        verb = "was" if len(clear) <= 1 else "were"
        is_adjusted = len(rows) > len(set(zip(*pairs.settings.values(), strict=True)) or [()])
        opening = "With Tukey's adjustment" if is_adjusted else "Without adjustment"
        total = "" if len(rows) == 2 else f"{len(rows)} "
        sentence = say(f"{opening}, {count} of the {total}comparisons {verb} significant")
        sentence += see(f"{key} pairs")
        if not 0 < len(clear) <= _MOST_PAIRS_TOLD:
            return sentence + "."
        return say(
            "{}: {}.", sentence, join("; ", (say("for {}, {}", name, pairs.figures(row)) for name, row in clear))
        )

    def _interaction(self, index: int) -> Finding:
        labels = self._fit.problem.frame.labels
        subject = say(
            "The interaction of {}", series([named_variable(node, labels) for node in self._variables(index)])
        )
        made = self._follow_up(index) if self._is_significant(index) else None
        statement = self._tested(index, subject, "" if made is None else see(f"{made.key} figure"))
        if made is None:
            return Finding(statement)
        sentences = [statement.sentence]
        if made.slopes is not None:
            sentences += self._slope_sentences(made)
        elif made.means is not None and made.pairs is not None:
            if made.means.grid.outcome is None:
                sentences.append(self._cell_means(made.means, made.key))
            sentences.append(self._which_differ(made.pairs, made.key))
        return Finding(statement._replace(sentence=join(" ", sentences)), made)

    def _slope_sentences(self, made: FollowUp) -> list[str]:
        slopes = made.slopes
        assert slopes is not None
        rows = records(slopes.columns)
        pointer = see(f"{made.key} slopes")
        if len(rows) > _MOST_EFFECTS_TOLD:
            return [say("The {} was tested at each combination of the others{}.", slopes.effect.name, pointer)]
        pieces = []
        for place, row in zip(places(slopes.effect.grid, crossed(slopes.values)), rows, strict=True):
            verdict = "not significant"
            if row["p_value"] < 1 - _LEVEL:
                verdict = "positive" if row["estimate"] > 0 else "negative"
            pieces.append(say("{} at {}, {}", verdict, place.words, estimate_words(self._fit, row, _LEVEL)))
        listed = say("{}; and {}", join("; ", pieces[:-1]), pieces[-1])
        sentences: list[str] = [say("The {} was {}{}.", slopes.effect.name, listed, pointer)]
        if made.regions is not None:
            sentences += [_by_johnson_neyman(each.sentence) for each in made.regions._statements()]
        return sentences

    def _cell_means(self, means: MarginalMeans, key: str) -> Text:
        estimates = means.columns["estimate"]
        cells = [place.words for place in places(means.grid, crossed(means.values))]
        ends = [int(np.nanargmin(estimates)), int(np.nanargmax(estimates))]
        lowest, highest = (say("{} at {}", apa.value(estimates[end]), cells[end]) for end in ends)
        return say("The {} ranged from {} to {}{}.", self._response.mean, lowest, highest, see(f"{key} means"))


def _level_names(means: MarginalMeans) -> list[str]:
    ((name, settings),) = means.values.items()
    return means.grid.variables[name].in_words(settings)


def _written_means(means: MarginalMeans) -> list[Text]:
    estimates = means.columns["estimate"].tolist()
    decimals = max(map(apa.decimals_for, estimates, means.columns["std_error"]))
    return [apa.fixed(estimate, decimals) for estimate in estimates]


def _by_johnson_neyman(sentence: str) -> Text:
    first, *others = runs_of(sentence)
    return say("By the Johnson-Neyman method, ") + of_runs([first._replace(text=first.text.lower()), *others])
