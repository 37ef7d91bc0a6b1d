"""The reference grid: rows of the design at chosen values of some variables, averaged over the others."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.convert import to_column
from lineal.data.frame import Frame
from lineal.data.labels import number_label
from lineal.errors import LinealError, listing, require_choice, suggestion
from lineal.formula.evaluate import Scope
from lineal.formula.operators import as_levels_of, numbers
from lineal.models.core.problem import Problem
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from lineal.models.core.regression import Regression

MOST_GRID_CELLS = 50_000_000
Settings = Mapping[str, Array]  # for each variable, a value on each row: a number, or the position of a level


@dataclass(frozen=True)
class Levels:
    """A discrete variable: its levels' names, a data row for each, and each used row's level."""

    names: list[Any]
    rows: Array
    codes: Array


class Variable:
    """A column of the data as the model uses it, whatever the formula wraps it in."""

    def __init__(self, name: str, whole: Problem) -> None:
        self.whole, self.exact, problem = whole, whole.column_moments.get(name), whole.sample
        self.name, self.problem, self.label = name, problem, problem.model.frame.label(name)
        self.column = problem.model.frame.column(name)

    @cached_property
    def values(self) -> Array:
        assert isinstance(self.column, Numeric)
        return self.problem.model.used(self.column.floats)

    @cached_property
    def mean(self) -> float:
        mean = self.exact.mean if self.exact else float(self.values.mean())
        return float(np.nanmean(self.values)) if math.isnan(mean) else mean

    @cached_property
    def sd(self) -> float:
        if self.exact:
            return math.sqrt(self.exact.variance)
        return float(np.nanstd(self.values, ddof=1)) if np.isnan(sd := self.values.std(ddof=1)) else float(sd)

    @cached_property
    def range(self) -> tuple[float, float]:
        if self.exact:
            return self.exact.low, self.exact.high
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    def shares_below(self, bounds: Array) -> Array:
        name = self.name

        def counts(part: Problem) -> Array:
            values = part.model.used(numbers(part.model.frame.column(name), name))
            return np.array([np.count_nonzero(values < bound) for bound in bounds])

        return np.asarray(sum(self.whole.each(counts)) / self.whole.model.n_rows)

    @cached_property
    def levels(self) -> Levels | None:
        """Categories, numbers that enter only through factors, and numbers with two values are discrete."""
        model, design = self.problem.model, self.problem.design
        uses = [node for node in (*design.terms.predictors, *design.terms.offsets) if self.name in node.names()]
        if isinstance(self.column, Factor) or self.column.kind == "logical":
            return self._levels_of(as_factor(self.column))
        own = [node for node in uses if node in design.codings and set(node.names()) - {"T", "F"} == {self.name}]
        if len(uses) == len(own) == 1:
            return self._levels_of(as_factor(model.variables[own[0]]))
        most = max(
            [2 * any(not node.calls("offset") for node in uses), *(len(design.codings[node].levels) for node in own)]
        )
        if (
            (self.exact and len(self.exact.few) > most)
            or len(set(self.values[:200].tolist())) > most
            or len(pd.unique(self.values)) > most
        ):
            return None
        levels = self._levels_of(as_factor(self.column))
        return Levels(self.column.values[levels.rows].tolist(), levels.rows, levels.codes)

    def _levels_of(self, factor: Factor) -> Levels:
        model = self.problem.model
        factor = factor.with_levels(factor.used_levels(model.rows))
        codes, rows = model.used(factor.codes), np.zeros(len(factor.levels) + 1, np.intp)
        rows[codes] = model.positions
        return Levels(list(factor.levels), rows[:-1], codes)

    @property
    def is_categorical(self) -> bool:
        """Whether it has no slope. A 0/1 number is discrete, but has one."""
        return self.levels is not None and (isinstance(self.levels.names[0], str) or len(self.levels.names) > 2)

    def encode(self, given: Any) -> Array:
        """The user's values as settings."""
        series = pd.Series([given] if np.ndim(given) == 0 else given)
        column = to_column(series, self.name)
        if self.levels is not None and self.is_categorical:
            known, wanted = list(map(_written, self.levels.names)), as_factor(column)
            if isinstance(self.column, Factor):
                wanted = as_levels_of(column, self.column)
            if unknown := [level for level in wanted.used_levels() if level not in known]:
                raise LinealError(f"'{self.name}' has no level {listing(unknown)}. {suggestion(unknown[0], known)}")
            settings = wanted.with_levels(tuple(known)).lookup(np.arange(len(known), dtype=float))
        else:
            assert isinstance(self.column, Numeric)
            settings = column.in_unit(self.column.kind).floats if isinstance(column, Numeric) else np.array([np.nan])
        if not len(settings) or not np.isfinite(settings).all():
            raise LinealError(f"The values given for '{self.name}' must be finite numbers or its levels. Check at=.")
        return settings

    @property
    def every_level(self) -> Array:
        assert self.levels is not None
        return (
            np.arange(len(self.levels.names), dtype=float)
            if self.is_categorical
            else np.array(self.levels.names, float)
        )

    def shown(self, settings: Array) -> Any:
        if self.levels is None or not self.is_categorical:
            return settings
        return [self.levels.names[int(position)] for position in settings.tolist()]

    def written(self, settings: Array) -> list[str]:
        return [_written(value, 4) for value in self.shown(settings)]

    def at(self, settings: Array) -> Numeric | Factor:
        if self.levels is not None and self.is_categorical:
            return self.column.take(self.levels.rows[settings.astype(np.intp)])
        assert isinstance(self.column, Numeric)
        return replace(self.column, values=settings)


def _written(value: Any, digits: int = 15) -> str:
    if isinstance(value, str):
        return value
    return number_label(float(f"{value:.{digits}g}") if abs(value) < 1000 else round(value, digits - 3))


def crossed(values: Mapping[str, Array]) -> dict[str, Array]:
    """Every combination, the first variable varying fastest."""
    if math.prod(map(len, values.values())) > MOST_GRID_CELLS:
        raise LinealError(f"There are too many combinations of {listing(values)}. Name fewer variables or values.")
    grids = np.meshgrid(*values.values(), indexing="ij")
    return {name: grid.ravel(order="F") for name, grid in zip(values, grids, strict=True)}


class Grid:
    """Other numeric variables are at their means, and discrete ones averaged by "equal" or "proportional" `weights`.

    `at` replaces those values. A row of the grid ends with its offset.
    """

    def __init__(self, fit: "Regression", at: Mapping[str, Any] | None = None, weights: str = "equal") -> None:
        require_choice("weights", weights, ("equal", "proportional"))
        problem, terms = fit.problem.sample, fit.problem.design.terms
        self.shown = fit.on(problem) if fit.problem.streamed else fit  # the fit on the rows that pictures show
        self.problem, self.weights, self.row_weights = problem, weights, self.shown.prior_weights
        names = (name for node in (*terms.predictors, *terms.offsets) for name in node.names())
        self.variables = {
            name: Variable(name, fit.problem) for name in dict.fromkeys(names) if name in problem.model.frame
        }
        self.given = {self.variable(key).name: self.variable(key).encode(value) for key, value in (at or {}).items()}

    def variable(self, key: str) -> Variable:
        """By its plain name, or by a term that is made of it alone."""
        if key not in self.variables:
            for node in self.problem.design.terms.predictors:
                sources = [name for name in node.names() if name in self.variables]
                if node.text.replace(" ", "") == str(key).replace(" ", "") and len(sources) == 1:
                    return self.variables[sources[0]]
            raise LinealError(f"'{key}' is not a predictor in this model. {suggestion(str(key), self.variables)}")
        return self.variables[key]

    def typical(self, variable: Variable) -> Array:
        if variable.name in self.given:
            return self.given[variable.name]
        return np.array([variable.mean]) if variable.levels is None else variable.every_level

    def together(self, first: str, second: str) -> bool:
        """Whether some term holds both variables."""
        return any({first, second} <= sources for sources in self._term_sources)

    @cached_property
    def _term_sources(self) -> list[set[str]]:
        terms = self.problem.design.terms
        return [
            {name for node in term for name in node.names()} for term in (*terms.terms, *((o,) for o in terms.offsets))
        ]

    def rows(self, focal: Settings) -> Array:
        """Variables that share no term add up, so each linked set of them is averaged on its own small grid."""
        others = {name: self.typical(variable) for name, variable in self.variables.items() if name not in focal}
        base = {name: values[:1] for name, values in others.items()}
        result = plain = self._averaged(focal, base, np.ones(1))
        for linked in self._linked([name for name, values in others.items() if len(values) > 1]):
            cells = crossed({name: others[name] for name in linked})
            result = result + (self._averaged(focal, base | cells, self._shares(linked, others)) - plain)
        return result

    def slopes(self, focal: Settings, variable: Variable) -> Array:
        """The rows' derivatives, by a five-point rule that is exact up to quartics."""
        count = len(next(iter(focal.values()), [0]))
        where = focal.get(
            variable.name, np.full(count, self.given.get(variable.name, np.array([variable.mean])).mean())
        )
        reach = (
            np.minimum(variable.sd, np.where(where > 0, where, np.inf))
            if variable.range[0] > 0
            else np.full(count, variable.sd)
        )
        step = 2.0 ** np.floor(np.log2(reach / 512))
        stacked = {name: np.tile(values, 4) for name, values in focal.items()}
        stacked[variable.name] = np.concatenate([where + k * step for k in (1, -1, 2, -2)])
        up, down, far_up, far_down = np.split(self.rows(stacked), 4)
        slopes: Array = (8 * (up - down) - (far_up - far_down)) / (12 * step[:, None])
        return slopes

    def _linked(self, names: list[str]) -> list[list[str]]:
        sets = [{name} for name in names]
        for sources in self._term_sources:
            if touched := [each for each in sets if each & sources]:
                sets = [each for each in sets if each not in touched] + [set().union(*touched)]
        return [[name for name in names if name in each] for each in sets]

    def _shares(self, linked: list[str], values: Mapping[str, Array]) -> Array:
        sizes = [len(values[name]) for name in linked]
        if self.weights == "equal":
            return np.full(math.prod(sizes), 1 / math.prod(sizes))
        counted = [self.variables[name].levels if name not in self.given else None for name in linked]
        shape = [size if levels else 1 for size, levels in zip(sizes, counted, strict=True)]
        codes = np.broadcast_arrays(
            np.zeros(self.problem.model.n_rows, np.intp), *(levels.codes if levels else 0 for levels in counted)
        )
        tally = np.bincount(np.ravel_multi_index(codes[1:], shape, mode="clip"), self.row_weights, math.prod(shape))
        shares = np.broadcast_to(tally.reshape(shape), sizes).ravel(order="F")
        return np.asarray(shares / shares.sum())

    def _averaged(self, focal: Settings, cells: Settings, shares: Array) -> Array:
        count, design = len(next(iter(focal.values()), [0])), self.problem.design
        if count * len(shares) * (len(design.columns) + 1) > MOST_GRID_CELLS:
            raise LinealError("The grid of predictors is too large to average over. Fix some factors with at=.")
        settings = {name: np.repeat(values, len(shares)) for name, values in focal.items()}
        settings |= {name: np.resize(values, count * len(shares)) for name, values in cells.items()}
        frame = Frame.of_columns(
            {name: self.variables[name].at(v) for name, v in settings.items()}, count * len(shares)
        )
        scope = Scope(frame, design.memory)
        variables = {node: scope.variable(node) for node in (*design.terms.predictors, *design.terms.offsets)}
        block, offset = design.matrix(variables, frame.n_rows, None).block(slice(None)), design.offset(variables)
        rows = np.vstack([block[design.columns], np.zeros(frame.n_rows) if offset is None else offset])
        for node in design.codings:  # A value outside every level, as beyond cut()'s breaks, has no row.
            if isinstance(factor := variables[node], Factor):
                rows[:, factor.codes < 0] = np.nan
        averaged: Array = (rows.reshape(len(rows), count, len(shares)) @ shares).T
        return averaged

    def notes(self, focal: Sequence[str], only_with: str | None = None) -> list[str]:
        """What became of the other variables; with `only_with`, of those that interact with that one."""
        rest = [
            v
            for name, v in self.variables.items()
            if name not in focal and (not only_with or self.together(name, only_with))
        ]
        fixed = [f"{v.name} = {v.written(self.typical(v))[0]}" for v in rest if len(self.typical(v)) == 1]
        sampled = " from a sample" * (self.problem.is_part and self.weights == "proportional")
        averaged = [v.name for v in rest if len(self.typical(v)) > 1]
        return [
            *([f"Held at {', '.join(itertools.islice(fixed, 12))}{', …' * (len(fixed) > 12)}."] if fixed else []),
            *([f"Averaged over {', '.join(averaged)}, with {self.weights} weights{sampled}."] if averaged else []),
        ]
