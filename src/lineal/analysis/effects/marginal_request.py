"""What `marginal_effects` is asked for: which variables change, and in which groups of rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.convert import to_column
from lineal.data.labels import parse_number
from lineal.display import apa
from lineal.errors import LinealError, listing, no_such_column, suggestion
from lineal.formula import syntax
from lineal.formula.derivatives import has_steps, slope_of
from lineal.formula.evaluated_rows import columns_in, nodes_of
from lineal.formula.labels import named, variable_label
from lineal.formula.operators import as_levels_of
from lineal.formula.syntax import Node
from lineal.models.core.problem import LoadedProblem
from lineal.models.marginal.averaging import Change, Setting, Subgroups, case_weights, row_groups
from lineal.models.marginal.grid import Grid, count_rows, crossed
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array
from lineal.options import as_list
from lineal.prose import either, say, series

MOST_LEVELS = 300
MOST_PLACES = 5_000
MOST_NUMERIC_GROUPS = 20
_MOST_DUMMIES_NAMED = 12
Variables: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None


@dataclass(frozen=True, eq=False)
class Focus:
    """A variable whose effect is wanted.

    Attributes:
        change: What is done to its column.
        term: Its name in the tidy table.
        label: Its name in a paper.
        levels: The names of the values that are compared, with the reference first. A slope has none.
        steps: The parts of the formula whose jumps its slope leaves out.
    """

    change: Change
    term: str
    label: str
    levels: Sequence[str] = ()
    steps: Sequence[Node] = ()

    @property
    def is_condition(self) -> bool:
        """Whether the variable is true or false, so that its label alone says what is compared."""
        return list(self.levels) == ["FALSE", "TRUE"]


@dataclass(frozen=True)
class Key:
    """A column that tells the averages apart. It has a `value` for the tidy table, and `words`, for each of them."""

    name: str
    label: str
    values: Sequence[Any]
    words: Sequence[str]

    def taking(self, positions: Array) -> "Key":
        chosen = positions.tolist()
        return Key(self.name, self.label, [self.values[i] for i in chosen], [self.words[i] for i in chosen])


class Request:
    """The variables, groups and settings of a call. It holds values, not rows, and so serves any fit of the formula.

    Attributes:
        grid: The fit's variables.
        focuses: The variables whose effects are wanted.
        by: The variables that divide the rows.
        settings: Each combination of the values in `at`.
        keys: For each combination of a group and a setting, with the setting varying fastest, what it is.
        notes: What was passed over.
    """

    def __init__(self, grid: Grid, variables: Variables, by: str | Sequence[str] | None) -> None:
        self.grid = grid
        self.notes: list[str] = []
        designs = [predictor.design for predictor in grid.fit.predictors]
        self._memory = designs[0].memory
        self._nodes = nodes_of(designs)
        self._codings = {node: coding for design in designs for node, coding in design.codings.items()}
        if grid.outcome is not None and grid.outcome.name in grid.given:
            raise LinealError(f"at= cannot set the response, '{grid.outcome.name}'. Each outcome has its own rows.")
        grid.ties.require_together(grid.given)
        self.focuses = self._every_focus() if variables is None else self._named_focuses(variables)
        if not self.focuses:
            raise LinealError(" ".join([*self.notes, "There is no predictor whose effect can be given. Name one."]))

        at = crossed(grid.given) if grid.given else {}
        names = dict.fromkeys(self._column_named(key) for key in as_list(by))
        groupings = [self._subgroups(name) for name in names if name not in grid.given]
        self.by = [subgroups for subgroups, _ in groupings]
        sizes = [count_rows(at), *(len(each.levels) for each in self.by)]
        if math.prod(sizes) > MOST_PLACES:
            raise LinealError(
                f"by= and at= make {math.prod(sizes):,} combinations, and the limit is {MOST_PLACES:,}. Give fewer."
            )
        self.settings = [
            self._setting({name: values[[i]] for name, values in at.items()}) for i in range(count_rows(at))
        ]
        of_settings, *of_groups = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F")
        self.keys = [key.taking(positions) for (_, key), positions in zip(groupings, of_groups, strict=True)]
        for name, values in at.items():
            variable = grid.variables[name]
            key = Key(name, variable.label, list(variable.shown(values)), variable.in_words(values))
            self.keys.append(key.taking(of_settings))

    def _setting(self, values: Mapping[str, Array]) -> Setting:
        """A dummy that is set to 1 turns off the others of its set."""
        setting = {name: self.grid.variables[name].column_at(value) for name, value in values.items()}
        for name, value in values.items():
            dummies = self.grid.ties.set_of(name)
            if dummies is not None and value[0] == 1:
                setting = {other: self._dummy(other, np.zeros(1)) for other in dummies.names} | setting
        return setting

    def _dummy(self, name: str, values: Array) -> Numeric:
        column = self.grid.variables[name].column
        assert isinstance(column, Numeric)
        return replace(column, values=values)

    def _with_ties(self, focus: Focus) -> Focus:
        """Change a dummy as one level of its set, and refuse a computed column or its source."""
        name, values = focus.change.name, focus.change.values
        if computed := self.grid.ties.computation_with(name):
            raise computed.refusal
        dummies = self.grid.ties.set_of(name)
        if dummies is None or not isinstance(values, Numeric):
            return focus
        if name == dummies.reference:
            raise LinealError(f"'{name}' is the reference of the dummies {listing(dummies.names)}. Name another.")
        cleared = {each: self._dummy(each, np.zeros(1)) for each in dummies.names if each not in self.grid.given}
        companions = {}
        if dummies.reference is not None and dummies.reference in cleared:
            companions[dummies.reference] = self._dummy(dummies.reference, 1 - values.floats)
        labels = self.grid.problem.frame.labels
        members = [named(each, labels) for each in dummies.names[:_MOST_DUMMIES_NAMED]]
        if len(members) < len(dummies.names):
            members.append(say("{} more", len(dummies.names) - len(members)))
        note = say(
            "No row has two of {}, so each is compared with {}.",
            series(members),
            say("having none") if dummies.reference is None else named(dummies.reference, labels),
        )
        if note not in self.notes:
            self.notes.append(note)
        return replace(focus, change=replace(focus.change, cleared=cleared, companions=companions))

    def _uses(self, name: str) -> list[Node]:
        return [node for node in self._nodes if name in columns_in(node, self._memory)]

    def _sole_factor(self, name: str) -> Node | None:
        """Return the factor, such as cut(x, 3), that is made of a column alone and is the only use of it."""
        sole = self._sole_use(name)
        return sole if sole in self._codings else None

    def _sole_use(self, name: str) -> Node | None:
        uses = self._uses(name)
        return uses[0] if len(uses) == 1 and columns_in(uses[0], self._memory) == [name] else None

    def _is_dummy(self, node: Node) -> bool:
        """Say whether a term is a number with two values, as ifelse(x > 5, 1, 0) is."""
        sample = self.grid.problem
        values = sample.model.variables[node]
        return isinstance(values, Numeric) and len(np.unique(sample.model.used_column(values).values)) == 2

    def _every_focus(self) -> list[Focus]:
        """An offset is no predictor, and a factor that `at` holds at one level cannot change."""
        focuses = []
        for name, variable in self.grid.variables.items():
            if all(node.calls("offset") for node in self._uses(name)):
                continue
            dummies = self.grid.ties.set_of(name)
            if dummies is not None and name == dummies.reference:
                continue
            try:
                focus = self._with_ties(self._focus(variable))
            except LinealError as refusal:
                in_paper = say("No one effect sums up {}, which is left out.", variable.label)
                if computed := self.grid.ties.computation_with(name):
                    in_paper = say("{} cannot change separately, and are left out.", self.grid.named(computed.columns))
                if str(refusal) not in self.notes:
                    self.notes.append(either(str(refusal), in_paper))
                continue
            if not (focus.levels and name in self.grid.given):
                focuses.append(focus)
        return focuses

    def _named_focuses(self, variables: str | Sequence[str] | Mapping[str, Any]) -> list[Focus]:
        wanted = variables if isinstance(variables, Mapping) else dict.fromkeys(as_list(variables))
        focuses = {}
        for key, values in wanted.items():
            variable = self.grid.variable(key)
            if variable is self.grid.outcome:
                raise LinealError(f"'{key}' is the response. Name a predictor.")
            focus = self._focus(variable) if values is None else self._between(variable, values)
            if focus.levels and variable.name in self.grid.given:
                raise LinealError(f"at= cannot fix '{key}', whose values are compared. Leave it out of at=.")
            focuses[variable.name] = self._with_ties(focus)
        return list(focuses.values())

    def _focus(self, variable: Variable) -> Focus:
        name = variable.name
        column = variable.column
        uses = self._uses(name)
        sole = self._sole_factor(name)
        if sole is not None:
            return self._between_levels_of(sole, variable)

        is_coded = any(node in self._codings for node in uses)
        has_slope = any(self._has_slope(node, name) for node in uses)
        if isinstance(column, Factor):  # A labelled item or text may enter only as numbers.
            is_discrete = is_coded or not has_slope or len(column.used_levels(self.grid.problem.model.rows)) <= 2
        else:
            is_discrete = variable.levels is not None
        if is_discrete:
            return self._between_levels_of(syntax.name(name), variable)
        if not has_slope:
            sole = self._sole_use(name)
            if sole is not None and self._is_dummy(sole):
                return self._between_levels_of(sole, variable)
            raise LinealError(
                f"'{name}' enters the model only in steps, through {listing(node.text for node in uses)}, so it has "
                f"no slope. Compare two of its values, as in variables={{'{name}': [1, 2]}}."
            )
        steps = [node for node in uses if node in self._codings or has_steps(node, name)]
        if steps and isinstance(column, Numeric) and np.isnan(variable.values).any():
            self.notes.append(say("Rows that lack a value of {} count with a slope of zero.", variable.named))
        return Focus(Change(name, None), name, variable.label, steps=steps)

    def _has_slope(self, node: Node, name: str) -> bool:
        if node in self._codings:
            return False
        model = self.grid.problem.model
        first = np.zeros(1, np.intp) if model.rows is None else model.rows[:1]
        columns = {source: model.frame.column(source).take(first) for source in columns_in(node, self._memory)}
        return slope_of(node, name, columns, 1, self._memory) is not None

    def _between_levels_of(self, node: Node, variable: Variable) -> Focus:
        """Each level is stood for by the column's value in a row that has it."""
        sample = self.grid.problem
        factor = row_groups(node, sample)
        levels = list(factor.used_levels())
        if len(levels) > MOST_LEVELS:
            raise LinealError(
                f"'{variable.name}' has {len(levels):,} levels, and at most {MOST_LEVELS} are compared. Choose some, "
                f"as in variables={{'{variable.name}': {levels[:2]}}}."
            )
        if len(levels) < 2:
            raise LinealError(f"'{variable.name}' has one value in these rows, so it has no effect. Take it out.")
        if node in self._codings and self._codings[node].scheme == "SAS":
            levels.insert(0, levels.pop())
        rows = np.zeros(len(factor.levels) + 1, np.intp)  # The last place takes the missing code, −1.
        rows[factor.codes] = sample.model.positions
        values = variable.column.take(rows[[factor.levels.index(level) for level in levels]])
        change = Change(variable.name, values)
        names = list(map(apa.level_name, levels))
        if node.kind != "name" and isinstance(sample.model.variables[node], Numeric):  # TRUE of what must be said.
            return Focus(change, node.text, variable_label(node, sample.frame.labels), names)
        return Focus(change, variable.name, variable.label, names)

    def _between(self, variable: Variable, given: Any) -> Focus:
        """Compare the values that the user gave with the first of them."""
        name = variable.name
        values = to_column(pd.Series(list(given) if np.ndim(given) else [given]), name)
        names = as_factor(values)
        if not 2 <= len(values) <= MOST_LEVELS or len(names.used_levels()) < len(values):
            raise LinealError(
                f"variables= takes a list of 2 to {MOST_LEVELS} different values of '{name}', and compares each with "
                "the first. Give such a list, or None for the usual effect."
            )
        if isinstance(variable.column, Factor):
            names = as_levels_of(values, variable.column)
            known = variable.column.used_levels(self.grid.problem.model.rows)
            for level in names.used_levels():
                if level not in known:
                    raise LinealError(f"'{name}' has no level '{level}'. {suggestion(level, known)}")
            values = names
        elif isinstance(values, Factor) and not variable.column.is_time:
            values = variable.column_at(variable.settings_of(given))
        return Focus(Change(name, values), name, variable.label, [apa.level_name(names.levels[i]) for i in names.codes])

    def _column_named(self, key: str) -> str:
        problem = self.grid.fit.problem
        if key in problem.frame:
            return key
        if key in problem.column_names:
            problem.loaded("Averaging by a column that is not in the model")
        if not any(node.text.replace(" ", "") == str(key).replace(" ", "") for node in self._nodes):
            raise no_such_column(str(key), problem.column_names)
        return self.grid.variable(key).name

    def _subgroups(self, name: str) -> tuple[Subgroups, Key]:
        """Groups follow a factor that the formula makes of a number, and otherwise the column's own values."""
        problem = self.grid.fit.problem
        column = problem.frame.column(name)
        sole = self._sole_factor(name) if isinstance(column, Numeric) else None
        node = sole or syntax.name(name)
        work = partial(_levels_and_missing, node)
        parts = list(problem.each(work)) if problem.is_streamed else [work(problem.sample)]
        found = {level for levels, _ in parts for level in levels}
        order = [*row_groups(node, problem.sample).levels, *sorted(found)]
        levels = [level for level in dict.fromkeys(order) if level in found]
        values: list[Any] = list(levels)
        is_number = isinstance(column, Numeric) and column.kind == "number"
        if is_number and not np.isnan(list(map(parse_number, levels))).any():
            levels.sort(key=parse_number)
            values = [int(level) if level.lstrip("-").isdigit() else parse_number(level) for level in levels]
        if isinstance(column, Numeric) and sole is None and len(levels) > MOST_NUMERIC_GROUPS:
            raise LinealError(
                f"by= takes groups, and '{name}' is a number with {len(levels):,} values. Set it with "
                f"at={{'{name}': [1, 2]}}, or make groups of it in a column of their own."
            )
        if not 1 <= len(levels) <= MOST_LEVELS:
            raise LinealError(f"by= takes 1 to {MOST_LEVELS} groups, and '{name}' has {len(levels):,}. Use another.")
        if any(has_missing for _, has_missing in parts):
            self.notes.append(say("Rows that lack a value of {} are in no group.", named(name, problem.frame.labels)))
        label = problem.frame.label(name)
        if sole is not None and isinstance(problem.head.model.variables[sole], Numeric):
            name, label = sole.text, variable_label(sole, problem.frame.labels)
        return Subgroups(node, tuple(levels)), Key(name, label, values, list(map(apa.level_name, levels)))


def _levels_and_missing(node: Node, part: LoadedProblem) -> tuple[tuple[str, ...], bool]:
    factor = row_groups(node, part)
    weights = case_weights(part)
    if weights is not None:
        factor = factor.take(np.flatnonzero(weights))
    return factor.used_levels(), bool((factor.codes < 0).any())
