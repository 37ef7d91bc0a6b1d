"""One pass over a fit's rows, which averages their means and slopes, each with its gradient in the parameters."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lineal.data.columns import Factor, Matrix, Numeric, as_factor
from lineal.formula.design import response_column
from lineal.formula.evaluate import Scope
from lineal.formula.evaluated_rows import EvaluatedRows, columns_in, nodes_of
from lineal.formula.syntax import Node
from lineal.models.core.effect_spread import EffectSpread
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.marginal.row_means import MeanFunction, Means
from lineal.models.marginal.row_predictors import RandomSD, RowFunctions, SharedDesign, Values, side_by_side
from lineal.numerics.arrays import Array, grouping_order
from lineal.numerics.linalg.implicit_matrix import BLOCK_CELLS
from lineal.numerics.runtime.parallel import in_parallel, spans

_FEWEST_SPAN_ROWS = 512
_MOST_SPAN_ROWS = 32_768

Setting = Mapping[str, Numeric | Factor]  # One value for each of some columns.


@dataclass(frozen=True, eq=False)
class Change:
    """A column that is set to each of some `values` in turn. If there are none, its slope is taken.

    The columns in `cleared` are first given their one value. Its `companions` have a value to go with each of its own.
    """

    name: str
    values: Numeric | Factor | None
    cleared: Setting = field(default_factory=dict)
    companions: Mapping[str, Numeric | Factor] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return 1 if self.values is None else len(self.values)


@dataclass(frozen=True)
class Subgroups:
    """A variable by whose `levels` the rows are divided."""

    node: Node
    levels: tuple[str, ...]


def row_groups(node: Node, part: LoadedProblem) -> Factor:
    """Return a variable of the model, or any column of the data, as a factor on the rows in use."""
    column = part.model.variables.get(node) or Scope(part.frame).variable(node)
    return as_factor(part.model.used_column(column))


def case_weights(part: LoadedProblem) -> Array | None:
    """Return each row's weight, times its number of trials if the response is successes and failures."""
    _, response = response_column(part.model)
    if not isinstance(response, Matrix):
        return part.weights
    trials = part.model.used(np.sum(response.columns, axis=0, dtype=float))
    return trials if part.weights is None else trials * part.weights


@dataclass(frozen=True, eq=False)
class Averaging:
    """What to average. It is sent to each part of the data, and so holds no rows.

    Attributes:
        predictors: The model's linear predictors.
        coef: Its coefficients.
        spread: Its random effects, if the means are averaged over them. Their SD is then one more predictor.
        means_of: The way from the predictors to the means.
        n_outcomes: The number of means that it gives.
        changes: The columns whose effects are wanted.
        settings: Values that are given to every row, one setting after another.
        by: The variables that divide the rows into groups. The first varies fastest.
        is_weighted: Whether rows count by their weights and trials. Those that have none never count.
    """

    predictors: Sequence[LinearPredictor]
    coef: Array
    spread: EffectSpread | None
    means_of: MeanFunction
    n_outcomes: int
    changes: Sequence[Change]
    settings: Sequence[Setting]
    by: Sequence[Subgroups]
    is_weighted: bool

    @property
    def n_parameters(self) -> int:
        return len(self.coef) + (0 if self.spread is None else self.spread.n_errors)

    @property
    def shape(self) -> tuple[int, ...]:
        """The groups, the settings, the quantities, the outcomes, and a value followed by its gradient.

        The first quantity is the mean of the rows as they are. Each change then has a slope, or each value's mean.
        """
        n_groups = int(np.prod([len(each.levels) for each in self.by]))
        n_quantities = 1 + sum(change.size for change in self.changes)
        return n_groups, len(self.settings), n_quantities, self.n_outcomes, 1 + self.n_parameters

    def averages(self, problem: Problem) -> tuple[Array, Array]:
        """Return the averages, which have that shape, and each group's total weight."""
        sums = np.zeros(self.shape)
        totals = np.zeros(len(sums))
        for part_sums, part_totals in problem.each(self._sums_of_part):
            sums += part_sums
            totals += part_totals
        return sums / np.where(totals > 0, totals, np.nan).reshape(-1, 1, 1, 1, 1), totals

    @cached_property
    def _sources(self) -> dict[Node, list[str]]:
        designs = [predictor.design for predictor in self.predictors]
        if self.spread is not None:
            designs += [design for grouping in self.spread.designs for design in grouping.designs]
        return {node: columns_in(node, designs[0].memory) for node in nodes_of(designs)}

    def _sums_of_part(self, part: LoadedProblem) -> tuple[Array, Array]:
        model = part.model
        weights = case_weights(part)
        columns = {name: model.frame.column(name) for names in self._sources.values() for name in names}
        memory = self.predictors[0].design.memory

        def work(job: tuple[int, Array]) -> tuple[int, Array, float]:
            group, used = job
            where = _as_slice(used if model.rows is None else model.rows[used])
            variables = {node: model.variables[node].take(where) for node in self._sources}
            taken = {name: column.take(where) for name, column in columns.items()}
            rows = EvaluatedRows(taken, variables, self._sources, memory, len(used))
            shares = weights[used] if weights is not None and self.is_weighted else None
            with np.errstate(all="ignore"):  # What is undefined is reported as such.
                found = np.stack([self._sums(rows.with_values(setting), shares) for setting in self.settings])
            return group, found, len(used) if shares is None else float(shares.sum())

        sums = np.zeros(self.shape)
        totals = np.zeros(len(sums))
        for group, found, total in in_parallel(work, self._jobs(part, weights)):
            sums[group] += found
            totals[group] += total
        return sums, totals

    def _jobs(self, part: LoadedProblem, weights: Array | None) -> Iterator[tuple[int, Array]]:
        """Yield a group and the positions, among the rows in use, of a span of its rows."""
        codes = np.zeros(part.n_rows, np.intp)
        is_counted = np.ones(part.n_rows, bool) if weights is None else weights > 0
        for each in reversed(self.by):
            own = row_groups(each.node, part).with_levels(each.levels).codes
            codes = codes * len(each.levels) + own
            is_counted &= own >= 0
        rows = np.flatnonzero(is_counted)
        groups = [rows]
        if self.by:
            groups = np.split(rows[grouping_order(codes[rows])], np.bincount(codes[rows]).cumsum()[:-1])

        cells_in_row = len(part.matrix.dense_columns) + self.n_outcomes * len(self.predictors) ** 2
        size = min(max(BLOCK_CELLS // cells_in_row, _FEWEST_SPAN_ROWS), _MOST_SPAN_ROWS)
        for group, members in enumerate(groups):
            for span in spans(len(members), size):
                yield group, members[span]

    def _functions(self, rows: EvaluatedRows) -> list[RowFunctions]:
        runs = itertools.groupby(self.predictors, lambda predictor: id(predictor.design))
        functions: list[RowFunctions] = [SharedDesign(list(run), self.coef, self.n_parameters, rows) for _, run in runs]
        if self.spread is not None:
            functions.append(RandomSD(self.spread, len(self.coef), rows))
        return functions

    def _sums(self, rows: EvaluatedRows, weights: Array | None) -> Array:
        """Return the weighted sums over some rows, as quantities × outcomes × a value and its gradient.

        A slope is J·d, where J is the mean's Jacobian in the predictors and d holds the predictors' slopes. So its
        gradient is J times that of d, plus the Hessian times d, times the gradient of the predictors.
        """
        functions = self._functions(rows)
        etas = side_by_side([each.values() for each in functions])
        has_slopes = any(change.values is None for change in self.changes)
        means = _weighted(self.means_of(etas.values, has_slopes), weights)
        sums = [_sum_of_means(means, etas)]
        starts: dict[tuple[str, ...], tuple[EvaluatedRows, list[RowFunctions]]] = {(): (rows, functions)}
        for change in self.changes:
            if change.values is None:
                assert means.hessian is not None
                slopes = side_by_side([each.slopes(change.name) for each in functions])
                bending = np.einsum("kjli,li->kji", means.hessian, slopes.values)
                gradient = slopes.gradient(means.jacobian) + etas.gradient(bending)
                sums.append(np.column_stack([np.einsum("kji,ji->k", means.jacobian, slopes.values), gradient]))
                continue
            key = tuple(change.cleared)  # The dummies of a set share their start.
            if key not in starts:
                cleared = rows.with_values(change.cleared)
                starts[key] = cleared, self._functions(cleared)
            start, of_start = starts[key]
            columns = {change.name: change.values, **change.companions}
            for position in np.arange(change.size)[:, None]:
                changed = start.with_values({name: values.take(position) for name, values in columns.items()})
                moved = side_by_side([each.values_on(changed, columns) for each in of_start])
                sums.append(_sum_of_means(_weighted(self.means_of(moved.values, False), weights), moved))
        return np.stack(sums)


def _as_slice(positions: Array) -> Array:
    """Return consecutive positions as a slice, through which a column is read without being copied."""
    is_run = positions[-1] - positions[0] == len(positions) - 1 and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if is_run else positions  # type: ignore[return-value]


def _weighted(means: Means, weights: Array | None) -> Means:
    if weights is None:
        return means
    return Means(
        means.values * weights, means.jacobian * weights, None if means.hessian is None else means.hessian * weights
    )


def _sum_of_means(means: Means, etas: Values) -> Array:
    return np.column_stack([means.values.sum(axis=1), etas.gradient(means.jacobian)])
