"""Reading a test's arguments: a formula and data, or arrays, become its samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.classical.group_codes import check_for_group_codes
from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.describe.groups import Cells
from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.frame import Frame, as_series, series_column
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data
from lineal.errors import LinealError, counted, listing, require_choice, require_proportion
from lineal.formula.design import response_column
from lineal.formula.imputed_rows import ImputedRows
from lineal.formula.labels import named_variable, variable_label
from lineal.formula.model_frame import ModelFrame, model_frame, refuse_numbers_stored_as_text
from lineal.formula.operators import numbers, scoring_note
from lineal.formula.paired_items import comparable_items, require_same_codes
from lineal.formula.syntax import Node, quoted
from lineal.numerics.arrays import Array, present
from lineal.numerics.distributions.tails import ALTERNATIVES, Alternative

# A test's first argument is a formula, one sample, or several samples in a list or a dict.
FormulaOrSamples: TypeAlias = str | ArrayLike | Mapping[str, ArrayLike]
_NamedSeries: TypeAlias = "dict[str, pd.Series[Any]]"


def checked_alternative(alternative: str, level: float) -> Alternative:
    """Check the confidence level and the alternative, and return the latter. R's spelling "two.sided" is accepted."""
    require_proportion("level", level)
    if alternative in ("two.sided", "two_sided"):
        return "two-sided"
    require_choice("alternative", alternative, ALTERNATIVES)
    return cast(Alternative, alternative)


def read_samples(
    first: FormulaOrSamples,
    others: Sequence[ArrayLike | Data],
    data: Data,
    *,
    paired: bool | None = None,
    ranks: bool = False,
) -> Samples:
    """Return the samples that a test's arguments give.

    `others` are the positional arguments after the first: the data of a formula, or further samples. A test that
    needs only `ranks` accepts ordered categories as well as numbers. If `paired` is None, only a formula makes pairs.
    """
    others = [other for other in others if other is not None]
    if isinstance(first, str):
        if len(others) > 1:
            raise LinealError(
                f"The formula '{first}' takes only its data after it. Give any option by name, such as level=0.9."
            )
        positional_data = others[0] if others else None
        model = formula_model(first, positional_data, data)
        return formula_samples(model, paired=paired, ranks=ranks)

    refuse_data_without_formula(data)
    if paired:
        if len(others) != 1:
            raise LinealError("A paired test needs two samples. Give both.")
        model = model_frame_of_arrays(first, others[0])
        measures = {node.label: model.variables[node] for node in model.terms.predictors}
        require_same_codes(measures)
        if ranks:
            require_one_scale(measures)
        return paired_samples(model, ranks=ranks)

    doubts = []
    if isinstance(first, Mapping):
        _refuse_further_samples(others)
        columns = _typed({str(name): as_series(values, str(name)) for name, values in first.items()})
    elif isinstance(first, list | tuple) and len(first) > 0 and np.ndim(first[0]) > 0:
        _refuse_further_samples(others)
        columns = _typed(_named_series(first))
    else:
        columns = _typed(_named_series([first, *others]))
        doubts = check_for_group_codes(columns)
    if ranks:
        require_one_scale(columns)
    samples = _independent_samples(columns, ranks=ranks)
    return replace(samples, notes=[*samples.notes, *doubts])


def read_copies(first: FormulaOrSamples, second: ArrayLike | Data, data: Data, *, paired: bool | None) -> list[Samples]:
    """Return the samples of each imputation, all with the notes on the whole. Other data is one copy."""
    given = data if second is None else second
    if not isinstance(first, str) or not isinstance(given, Imputed):
        return [read_samples(first, [second], data, paired=paired)]
    rows = ImputedRows.of(first, formula_data(first, second, data))
    copies = [formula_samples(model, paired=paired, ranks=False) for model in rows.copies]
    if any(copy.names != copies[0].names for copy in copies):
        raise LinealError(f"The groups of '{copies[0].by}' differ between the imputations. Merge the rare ones.")
    of_rows = model_notes(rows.copies[0])
    notes = [
        *rows.stacked.frame.reading_note,
        *(note for note in copies[0].notes if note not in of_rows),
        *rows.notes(),
    ]
    return [replace(copy, notes=notes) for copy in copies]


def refuse_data_without_formula(data: Data) -> None:
    """Refuse `data` beside arrays, which would make no use of it."""
    if data is not None:
        raise LinealError(
            "data= goes with a formula, and this test is given arrays. Leave it out, or write a formula with '~'."
        )


def _refuse_further_samples(others: Sequence[object]) -> None:
    if others:
        raise LinealError("The first argument holds several samples, so no more can follow. Put them all in it.")


def require_one_scale(columns: Mapping[str, Column]) -> None:
    """Refuse ordered factors whose levels differ, since the same position would stand for different answers."""
    scales = {}
    for name, column in columns.items():
        if isinstance(column, Factor) and column.ordered and column.scores is None:
            scales[name] = column.levels
    if len(set(scales.values())) > 1:
        raise LinealError(
            f"The ordered categories of {listing(scales)} differ, so their values cannot be ranked together. Give each"
            " the same categories in the same order."
        )


def formula_model(formula: str, second: Data, data: Data) -> ModelFrame:
    """Evaluate a formula on its data, which comes either as the `second` argument or as `data`."""
    return model_frame(formula, formula_data(formula, second, data))


def formula_data(formula: str, second: Data, data: Data) -> Data:
    """Return whichever of the `second` argument and `data` was given."""
    if second is None and data is not None:
        return data
    if second is not None and data is None:
        return second
    raise LinealError(f"The formula '{formula}' needs its data, given once, after it.")


def model_frame_of_arrays(x: object, y: object) -> ModelFrame:
    """Evaluate "~ x + y" on two arrays. Series with the same labels are matched by label, anything else by position."""
    named = _named_series([x, y])
    first, second = named.values()
    if len(first) != len(second):
        raise LinealError(
            f"The two samples must pair up, but have {len(first):,} and {len(second):,} values. Match them."
        )
    if isinstance(x, pd.Series) and isinstance(y, pd.Series) and _is_reordering(x.index, y.index):
        second = second.reindex(x.index)

    # The new table loses what each Series knew of itself. Typing them first raises any doubt, and finds their codes.
    codes = {}
    for name, column in _typed(named).items():
        if isinstance(column, Factor):
            codes[name] = column.scores

    first_name, second_name = named
    table = pd.DataFrame({first_name: first.array, second_name: second.array})
    return model_frame(f"~ {quoted(first_name)} + {quoted(second_name)}", Frame(table, {"codes": codes}))


def _is_reordering(first: "pd.Index[Any]", second: "pd.Index[Any]") -> bool:
    """Say whether two indexes of one length hold the same unique labels in different orders."""
    if first.equals(second):
        return False
    return first.is_unique and bool(first.isin(second).all())


def measured(name: str, column: Column, *, ranks: bool) -> Array:
    """Return a column as numbers. If only `ranks` are needed, an ordered factor gives the positions of its levels."""
    refuse_numbers_stored_as_text(name, column)
    if ranks and isinstance(column, Factor) and column.ordered and column.scores is None:
        return column.lookup(np.arange(1.0, len(column.levels) + 1))
    return numbers(column, f"The test of '{name}'")


def model_factors(model: ModelFrame) -> list[Factor]:
    """Return each variable on the right of the formula as a factor, on the complete rows."""
    factors = []
    for node in model.terms.predictors:
        column = model.variables[node]
        if model.rows is not None:
            column = column.take(model.rows)
        factors.append(as_factor(column))
    return factors


def column_names(model: ModelFrame) -> list[str]:
    """Return the names that a formula uses, with those on its right first."""
    formula = model.terms.formula
    return [*model.terms.labels, *formula.right.names(), *formula.names()]


def model_notes(model: ModelFrame) -> list[str]:
    """Return the sentences on how the data was read and on the rows that were dropped."""
    return model.frame.reading_note + model.dropped_note()


def paired_samples(model: ModelFrame, *, ranks: bool) -> Samples:
    """Return the two variables of "~ x + y" or "y ~ x" as paired samples."""
    nodes = list(model.terms.predictors)
    response = model.terms.formula.response
    if response is not None:
        nodes.insert(0, response)
    if len(nodes) != 2:
        raise LinealError(f"Two variables are needed, and there are {len(nodes)}. Write '~ x + y'.")
    return matched_variables(model, nodes, ranks=ranks)


def matched_variables(model: ModelFrame, nodes: Sequence[Node], *, ranks: bool) -> Samples:
    """Return some of a formula's variables as samples whose values match row by row."""
    names = [variable_label(node, model.frame.labels) for node in nodes]
    if len(set(names)) < len(names):
        names = [node.label for node in nodes]

    groups = {}
    notes = model_notes(model)
    for name, node in zip(names, nodes, strict=True):
        column = model.variables[node]
        groups[name] = model.used(measured(node.label, column, ranks=ranks))
        notes += scoring_note(named_variable(node, model.frame.labels), column)
    return Samples(response="Value", by="", groups=groups, paired=True, notes=notes, variables=column_names(model))


def _named_series(arrays: Sequence[object]) -> _NamedSeries:
    """Name each array. Series keep their own names if all have one and no two are the same."""
    series = [as_series(values, f"Sample {number}") for number, values in enumerate(arrays, start=1)]
    own_names = [str(each.name) for each in series if each.name is not None]
    if len(set(own_names)) == len(series):
        names = own_names
    elif len(series) == 1:
        names = ["x"]
    elif len(series) == 2:
        names = ["x", "y"]
    else:
        names = [f"group {number}" for number in range(1, len(series) + 1)]
    return dict(zip(names, series, strict=True))


def _typed(named: _NamedSeries) -> dict[str, Numeric | Factor]:
    return {name: series_column(series, name) for name, series in named.items()}


def _independent_samples(columns: dict[str, Numeric | Factor], *, ranks: bool) -> Samples:
    """Return columns as independent samples, each without its missing values."""
    groups = {}
    n_missing = 0
    for name, column in columns.items():
        values = present(measured(name, column, ranks=ranks))
        if np.isinf(values).any():
            raise LinealError(f"'{name}' has infinite values. Drop or recode them.")
        groups[name] = values
        n_missing += len(column) - len(values)

    notes = []
    if n_missing:
        notes.append(f"{counted(n_missing, 'missing value')} dropped.")
    response = next(iter(groups)) if len(groups) == 1 else "Value"
    return Samples(response=response, by="", groups=groups, paired=False, notes=notes)


def formula_samples(model: ModelFrame, *, paired: bool | None, ranks: bool) -> Samples:
    """Return the samples of "y ~ group", "y ~ 1" or "Pair(a, b) ~ 1"."""
    node, column = response_column(model)
    if isinstance(column, Matrix) and len(column.columns) == 2 and not model.terms.terms:
        if paired is not None and not paired:
            raise LinealError(
                f"'{node.text}' makes pairs, but paired=False. Leave it out, or give the two columns as arrays."
            )
        return _pair_response_samples(model, node, column)
    if paired:
        raise LinealError(
            "Rows of a long table do not say which are pairs. Reshape it to wide, and write 'Pair(a, b) ~ 1'."
        )

    response = variable_label(node, model.frame.labels)
    values = model.used(measured(node.label, column, ranks=ranks))
    by = ", ".join(variable_label(predictor, model.frame.labels) for predictor in model.terms.predictors)
    if by:
        cells = Cells.of(model_factors(model), model.n_rows)
        if len(cells.keys) == 1:
            raise LinealError(
                f"'{by}' has only one group, '{cells.names[0]}'. For one sample, write '{node.text} ~ 1'."
            )
        groups = dict(zip(cells.names, cells.split(values), strict=True))
    else:
        groups = {response: values}
    notes = model_notes(model) + scoring_note(named_variable(node, model.frame.labels), column)
    return Samples(response=response, by=by, groups=groups, paired=False, notes=notes, variables=column_names(model))


def _pair_response_samples(model: ModelFrame, node: Node, pair: Matrix) -> Samples:
    """Return the two columns of "Pair(a, b) ~ 1" as paired samples."""
    names = [variable_label(child, model.frame.labels) for child in node.children]
    if len(set(names)) != 2:
        names = ["first", "second"]
    groups = {name: model.used(values) for name, values in zip(names, pair.columns, strict=True)}
    notes = model_notes(model)
    for child, column in comparable_items(node, model.frame).items():
        notes += scoring_note(named_variable(child, model.frame.labels), column)
    return Samples(response="Value", by="", groups=groups, paired=True, notes=notes, variables=column_names(model))
