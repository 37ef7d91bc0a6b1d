"""A column of the data as a model uses it, whatever the formula wraps it in."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.convert import to_column
from lineal.data.labels import number_label
from lineal.display import apa
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.operators import as_levels_of, numbers
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.numerics.arrays import Array
from lineal.numerics.survey.weighted import mean_and_variance
from lineal.prose import either

_ROUNDING = 1e-10  # The mean of a centred variable is within this many SDs of zero.
_QUICK_LOOK = 200  # So many rows are enough to show that most numeric columns are not discrete.


@dataclass(frozen=True)
class Levels:
    """A discrete variable's levels: their names, a row of the data for each, and each used row's level."""

    names: list[Any]
    rows: Array
    codes: Array


class Variable:
    """A setting of a variable is a number, or for a categorical one the position of a level."""

    def __init__(self, name: str, problem: Problem) -> None:
        self.name = name
        self.label = problem.frame.label(name)
        self.named = either(name, self.label)
        self._problem = problem
        self._sample = problem.sample
        self._moments = problem.column_moments.get(name)  # Of all the rows, where the sample is only some.
        self.column = self._sample.frame.column(name)

    @cached_property
    def values(self) -> Array:
        """A numeric variable's values on the rows that pictures show."""
        assert isinstance(self.column, Numeric)
        return self._sample.model.used(self.column.floats)

    @cached_property
    def _in_population(self) -> tuple[float, float] | None:
        """The mean and the variance in the population, if the rows are a survey's."""
        sampling = self._problem.sampling
        if sampling is None:
            return None
        is_known = ~np.isnan(self.values)
        return mean_and_variance(self.values[is_known], sampling.weights[is_known])

    @cached_property
    def mean(self) -> float:
        if self._in_population:
            return self._in_population[0]
        mean = self._moments.mean if self._moments else float(self.values.mean())
        return float(np.nanmean(self.values)) if math.isnan(mean) else mean

    @cached_property
    def sd(self) -> float:
        if self._in_population:
            return math.sqrt(self._in_population[1])
        if self._moments:
            return math.sqrt(self._moments.variance)
        sd = float(self.values.std(ddof=1))
        return float(np.nanstd(self.values, ddof=1)) if math.isnan(sd) else sd

    @cached_property
    def range(self) -> tuple[float, float]:
        if self._moments:
            return self._moments.low, self._moments.high
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    def shares_below(self, bounds: Array) -> Array:
        """Return the share of the rows in use that lie below each bound, or that of a survey's population."""
        if sampling := self._problem.sampling:
            return np.array([np.average(self.values < bound, weights=sampling.weights) for bound in bounds])
        if not self._problem.is_streamed:
            return np.asarray(_counts_below(self.name, bounds, self._sample) / self._sample.n_rows)
        counts = sum(self._problem.each(partial(_counts_below, self.name, bounds)))
        return np.asarray(counts / self._problem.n_rows)

    @cached_property
    def levels(self) -> Levels | None:
        """Categories, numbers that enter only through factors, and numbers with two values are discrete."""
        if isinstance(self.column, Factor) or self.column.kind == "logical":
            return self._levels_of(as_factor(self.column))
        parts = self._sample.design.parts
        nodes = dict.fromkeys(node for part in parts for node in (*part.terms.predictors, *part.terms.offsets))
        codings = {node: coding for part in parts for node, coding in part.codings.items()}
        uses = [node for node in nodes if self.name in node.names()]
        factors = [node for node in uses if node in codings and set(node.names()) - {"T", "F"} == {self.name}]
        if len(uses) == len(factors) == 1:
            return self._levels_of(as_factor(self._sample.model.variables[factors[0]]))
        is_only_an_offset = all(node.calls("offset") for node in uses)
        most = max([0 if is_only_an_offset else 2, *(len(codings[node].levels) for node in factors)])
        if self._has_more_values_than(most):
            return None
        levels = self._levels_of(as_factor(self.column))
        return replace(levels, names=self.column.values[levels.rows].tolist())

    def _has_more_values_than(self, count: int) -> bool:
        if self._moments and len(self._moments.few) > count:
            return True
        return len(set(self.values[:_QUICK_LOOK].tolist())) > count or len(pd.unique(self.values)) > count

    def _levels_of(self, factor: Factor) -> Levels:
        model = self._sample.model
        factor = factor.with_levels(factor.used_levels(model.rows))
        codes = model.used(factor.codes)
        rows = np.zeros(len(factor.levels) + 1, np.intp)  # The last place takes the missing code, −1.
        rows[codes] = model.positions
        return Levels(list(factor.levels), rows[:-1], codes)

    @property
    def categories(self) -> Levels | None:
        """The levels of a variable that has no slope. A 0/1 number is discrete, but has one."""
        if self.levels is not None and (isinstance(self.levels.names[0], str) or len(self.levels.names) > 2):
            return self.levels
        return None

    @property
    def is_categorical(self) -> bool:
        return self.categories is not None

    @property
    def every_level(self) -> Array:
        """The settings of all of a discrete variable's levels."""
        assert self.levels is not None
        if self.is_categorical:
            return np.arange(len(self.levels.names), dtype=float)
        return np.array(self.levels.names, float)

    def settings_of(self, given: Any) -> Array:
        """Turn the user's values into settings."""
        column = to_column(pd.Series([given] if np.ndim(given) == 0 else given), self.name)
        if self.categories is not None:
            settings = self._positions_of(column, self.categories)
        elif isinstance(column, Numeric) and isinstance(self.column, Numeric):
            settings = column.in_unit(self.column.kind).floats
        else:
            settings = np.array([np.nan])
        if not len(settings) or not np.isfinite(settings).all():
            raise LinealError(f"The values given for '{self.name}' must be finite numbers or its levels. Check at=.")
        return settings

    def _positions_of(self, column: Numeric | Factor, levels: Levels) -> Array:
        known = [_written(name) for name in levels.names]
        wanted = as_levels_of(column, self.column) if isinstance(self.column, Factor) else as_factor(column)
        unknown = [level for level in wanted.used_levels() if level not in known]
        if unknown:
            raise LinealError(f"'{self.name}' has no level {listing(unknown)}. {suggestion(unknown[0], known)}")
        return wanted.with_levels(tuple(known)).lookup(np.arange(len(known), dtype=float))

    def shown(self, settings: Array) -> Array | list[Any]:
        """Return settings as the values of a tidy table."""
        if self.categories is None:
            return settings
        return [self.categories.names[int(position)] for position in settings.tolist()]

    def written(self, settings: Array) -> list[str]:
        """Return settings as the console writes them."""
        if self.categories is None:
            settings = np.where(np.abs(settings) < _ROUNDING * self.sd, 0, settings)
        return [_written(value, 4) for value in self.shown(settings)]

    def in_words(self, settings: Array, *, briefly: bool = False) -> list[str]:
        """Return settings for both styles. The mean and one SD either side are called so, `briefly` without values."""
        written = self.written(settings)
        if self.levels is not None:
            return list(map(apa.level_name, written))
        are_whole = (settings == np.round(settings)).all()
        spread = min([self.sd, *np.diff(np.unique(settings))])
        values = [apa.fixed(value, 0 if are_whole else apa.decimals_alone(spread)) for value in settings.tolist()]
        usual = self.usual_values.tolist()
        if set(settings.tolist()) == set(usual):
            places = [usual.index(setting) for setting in settings.tolist()]
            if briefly:
                values = [apa.AROUND_THE_MEAN[place] for place in places]
            else:
                values = list(map(apa.beside_the_mean, values, places))
        return list(map(either, written, values))

    @property
    def usual_values(self) -> Array:
        """The mean, and one SD either side of it."""
        return np.array([self.mean - self.sd, self.mean, self.mean + self.sd])

    def column_at(self, settings: Array) -> Numeric | Factor:
        """Return settings as a column on which the formula can be evaluated."""
        if self.categories is not None:
            return self.column.take(self.categories.rows[settings.astype(np.intp)])
        assert isinstance(self.column, Numeric)
        return replace(self.column, values=settings)


def _counts_below(name: str, bounds: Array, part: LoadedProblem) -> Array:
    values = part.model.used(numbers(part.frame.column(name), name))
    return np.array([np.count_nonzero(values < bound) for bound in bounds])


def _written(value: str | float, digits: int = 15) -> str:
    if isinstance(value, str):
        return value
    if abs(value) < 1000:
        return number_label(float(f"{value:.{digits}g}"))
    return number_label(round(value, digits - 3))
