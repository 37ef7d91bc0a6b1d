"""The samples that a test is on, from a formula and data or from arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.describe.groups import Cells
from lineal.data.columns import Column, Factor, Matrix, as_factor
from lineal.data.frame import Frame, as_series, series_column
from lineal.errors import LinealError, counted, listing, require_choice, require_proportion
from lineal.formula.design import response_column
from lineal.formula.model_frame import ModelFrame, model_frame, refuse_spoilt_numbers
from lineal.formula.operators import numbers, scoring_note
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array, present
from lineal.numerics.distributions.tails import ALTERNATIVES

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Samples:
    """Each group's values, with none missing. `paired` groups go row by row."""

    outcome: str
    by: str
    groups: dict[str, Array]
    paired: bool
    notes: list[str]

    @property
    def values(self) -> list[Array]:
        return list(self.groups.values())

    @property
    def n(self) -> int:
        return len(self.values[0]) if self.paired else sum(map(len, self.values))

    @property
    def subject(self) -> str:
        return f"{self.outcome} by {self.by}" if self.by else " and ".join(self.groups)

    def require(
        self, test: str, fewest: int, most: int | None, *, rows: int, instead: str = "", independent: bool = False
    ) -> None:
        """So many groups, each with at least `rows`."""
        if independent and self.paired:
            raise LinealError(f"{test} compares independent groups, not pairs. Write 'y ~ group'.")
        count = len(self.groups)
        if count < fewest or count > (most or count):
            found = (
                f"'{self.by}' has {counted(count, 'group')} ({listing(self.groups)})"
                if self.by
                else f"it is given {count}"
            )
            wanted = f"at least {fewest}" if count < fewest else f"at most {most}"
            remedy = f"Keep the rows of {most}{instead}" if count > fewest else "Write 'y ~ group', or give two arrays"
            raise LinealError(f"{test} takes {wanted} groups, but {found}. {remedy}.")
        for name, values in self.groups.items():
            if len(values) < rows:
                raise LinealError(
                    f"'{name}' has too few rows: {len(values)}, where {test} needs {rows}. Add rows, or leave it out."
                )

    def require_spread(self, *, in_each: bool = False) -> None:
        constant = [name for name, values in self.groups.items() if is_constant(values)]
        if len(constant) == len(self.groups) or (constant and in_each):
            where = f" within {listing(constant)}" if self.by else ""
            what = self.outcome if self.by else constant[0]
            raise LinealError(f"'{what}' is constant{where}, so there is no variation to test against. Check the data.")

    def draw(self, kind: str) -> "Figure":
        from lineal.display.plots import distributions, style

        require_choice("kind", kind, distributions.KINDS)
        with style.panels() as (figure, (axes,)):
            distributions.KINDS[kind](axes, self.groups, self.outcome, self.by)
            distributions.legend_for(figure, kind, list(self.groups), self.by)
        return figure


def is_constant(values: Array) -> bool:
    return bool(np.ptp(values) <= 1e-15 * abs(values[0]))


def checked_alternative(alternative: str, level: float) -> str:
    require_proportion("level", level)
    side = "two-sided" if alternative in ("two.sided", "two_sided") else alternative
    require_choice("alternative", side, ALTERNATIVES)
    return side


def formula_model(formula: str, second: Any, data: Any) -> ModelFrame:
    if (second is None) == (data is None):
        raise LinealError(f"The formula '{formula}' needs its data, given once, after it.")
    return model_frame(formula, data if second is None else second)


def measured(name: str, column: Column, *, ranks: bool) -> Array:
    """An ordered factor has ranks, though no values."""
    refuse_spoilt_numbers(name, column)
    if ranks and isinstance(column, Factor) and column.ordered and column.scores is None:
        return column.lookup(np.arange(1.0, len(column.levels) + 1))
    return numbers(column, f"The test of '{name}'")


def model_factors(model: ModelFrame) -> list[Factor]:
    columns = (model.variables[node] for node in model.terms.predictors)
    return [as_factor(column if model.rows is None else column.take(model.rows)) for column in columns]


def model_notes(model: ModelFrame) -> list[str]:
    return model.frame.reading_note + model.dropped_note()


def named_arrays(arrays: tuple[Any, ...]) -> "dict[str, pd.Series[Any]]":
    """Series keep their names, unless those are the same."""
    series = [as_series(values, f"Sample {i + 1}") for i, values in enumerate(arrays)]
    names = [str(each.name) for each in series if each.name is not None]
    if len(set(names)) < len(series):
        names = ["x", "y"][: len(series)] if len(series) <= 2 else [f"group {i + 1}" for i in range(len(series))]
    return dict(zip(names, series, strict=True))


def paired_model(x: Any, y: Any) -> ModelFrame:
    """Two arrays as "~ x + y". Series with the same labels are matched by label, anything else by position."""
    named = named_arrays((x, y))
    first, second = named.values()
    if len(first) != len(second):
        raise LinealError(
            f"The two samples must pair up, but have {len(first):,} and {len(second):,} values. Match them."
        )
    labelled = isinstance(x, pd.Series) and isinstance(y, pd.Series) and not x.index.equals(y.index)
    if labelled and x.index.is_unique and x.index.isin(y.index).all():
        second = second.reindex(x.index)
    columns = {name: series_column(series, name) for name, series in named.items()}  # A doubt is raised here.
    codes = {name: column.scores for name, column in columns.items() if isinstance(column, Factor)}
    table = pd.DataFrame(dict(zip(named, (first.array, second.array), strict=True)))
    return model_frame("~ " + " + ".join(map(quoted, named)), Frame(table, {"codes": codes}))


def two_columns(model: ModelFrame, *, ranks: bool) -> Samples:
    response = model.terms.formula.response
    nodes = [*([response] if response else []), *model.terms.predictors]
    if len(nodes) != 2:
        raise LinealError(f"Two variables are needed, and there are {len(nodes)}. Write '~ x + y'.")
    groups = {model.frame.label(n.label): model.used(measured(n.label, model.variables[n], ranks=ranks)) for n in nodes}
    if len(groups) < 2:  # They share a label.
        groups = {n.label: model.used(measured(n.label, model.variables[n], ranks=ranks)) for n in nodes}
    scoring = [note for node in nodes for note in scoring_note(node.label, model.variables[node])]
    return Samples("Value", "", groups, True, model_notes(model) + scoring)


def samples_of(first: Any, rest: tuple[Any, ...], data: Any, *, paired: bool = False, ranks: bool = False) -> Samples:
    rest = tuple(each for each in rest if each is not None)
    if isinstance(first, str):
        return _from_formula(formula_model(first, rest[0] if rest else None, data), paired, ranks)
    if paired:
        if len(rest) != 1:
            raise LinealError("A paired test needs two samples. Give both.")
        return two_columns(paired_model(first, rest[0]), ranks=ranks)
    if isinstance(first, Mapping):
        named = {str(name): as_series(values, str(name)) for name, values in first.items()}
    else:
        named = named_arrays(
            tuple(first) if isinstance(first, list | tuple) and first and np.ndim(first[0]) else (first, *rest)
        )
    groups, dropped = {}, 0
    for name, series in named.items():
        groups[name] = present(measured(name, series_column(series, name), ranks=ranks))
        dropped += len(series) - len(groups[name])
        if np.isinf(groups[name]).any():
            raise LinealError(f"'{name}' has infinite values. Drop or recode them.")
    outcome = next(iter(groups)) if len(groups) == 1 else "Value"
    return Samples(outcome, "", groups, False, [f"{counted(dropped, 'missing value')} dropped."] if dropped else [])


def _from_formula(model: ModelFrame, paired: bool, ranks: bool) -> Samples:
    node, response = response_column(model)
    if isinstance(response, Matrix) and len(response.columns) == 2 and not model.terms.terms:
        names = [model.frame.label(child.label) for child in node.children]
        names = names if len(set(names)) == 2 else ["first", "second"]
        return Samples(
            "Value", "", dict(zip(names, map(model.used, response.columns), strict=True)), True, model_notes(model)
        )
    if paired:
        raise LinealError(
            "Rows of a long table do not say which are pairs. Reshape it to wide, and write 'Pair(a, b) ~ 1'."
        )
    outcome, values = model.frame.label(node.label), model.used(measured(node.label, response, ranks=ranks))
    cells, by = (
        Cells.of(model_factors(model), model.n_rows),
        ", ".join(model.frame.label(n.label) for n in model.terms.predictors),
    )
    if by and len(cells.keys) == 1:
        raise LinealError(f"'{by}' has only one group, '{cells.names[0]}'. For one sample, write '{node.text} ~ 1'.")
    groups = dict(zip(cells.names if by else [outcome], cells.split(values), strict=True))
    return Samples(outcome, by, groups, False, model_notes(model) + scoring_note(node.label, response))
