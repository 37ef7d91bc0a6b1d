"""From a model's arguments to its problem, loaded or streamed as the data requires."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

from numpy.typing import ArrayLike

from lineal.data.columns import Column
from lineal.data.inputs import Data, as_frame, as_source
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import MOST_COLUMNS, build_design
from lineal.formula.model_frame import load_frame, model_frame
from lineal.formula.operators import numbers
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.syntax import quoted
from lineal.formula.terms import OFFSET_COLUMN, expand, updated
from lineal.formula.zero_part import ZERO, updated_zero, with_zero_part, zero_columns, zero_option
from lineal.models.core.problem import LoadedProblem, Problem, kept_contrasts

# A column's name, an expression of columns, or a value for each row.
PerRow: TypeAlias = str | ArrayLike | None


def build_problem(
    formula: str,
    data: Data,
    options: Mapping[str, PerRow | Column],
    *,
    offset: PerRow = None,
    contrasts: Contrasts = None,
    most_columns: int = MOST_COLUMNS,
    saturated: bool = False,
    mixed: bool = False,
) -> Problem:
    """Evaluate a formula and its per-row options.

    Only a `saturated` model may have a level for each row, and only a `mixed` one may have random terms.
    """
    if source := as_source(data):
        from lineal.models.streamed.problem import build_streamed_problem

        if isinstance(offset, str):
            formula = f"{parse_formula(formula).text} + offset({offset})"
            offset = None
        options = {**options, "offset": offset}
        return build_streamed_problem(formula, source, options, contrasts, saturated=saturated, mixed=mixed)
    if offset is not None:
        formula, data = _with_offset(formula, data, offset, zero_columns(options.get(ZERO)))
    model = model_frame(formula, data, options, mixed=mixed)
    design = build_design(model, contrasts, most_columns=most_columns, saturated=saturated)
    kept_options: dict[str, str | Column] = {}
    for role, values in model.extras.items():
        given = options[role]
        kept_options[role] = given if isinstance(given, str) else values
    kept_options |= zero_option(model.terms)
    if isinstance(contrasts, Mapping):
        contrasts = dict(contrasts)
    problem = LoadedProblem(model=model, design=design, options=kept_options, contrasts=contrasts)
    if model.frame.n_copies > 1:
        from lineal.models.pooled.problem import first_imputation

        return first_imputation(problem, saturated=saturated)
    return problem


def on_other_data(problem: Problem, change: str, data: Data, renewed: Mapping[str, Column] | None = None) -> Problem:
    """Return the problem of a changed formula on other data, under the same options but for any `renewed`."""
    renewed = renewed or {}
    for role, value in problem.options.items():
        if not isinstance(value, str) and role not in renewed:
            raise LinealError(f"{role} was given as an array, which belongs to the old data. Fit the model anew.")
    formula = updated(problem.terms, change)
    mixed = bool(problem.terms.random)
    terms = with_zero_part(expand(parse_formula(formula), mixed=mixed), problem.options.get(ZERO))
    contrasts = kept_contrasts(problem.contrasts, terms)
    options = {**problem.options, **renewed}
    return build_problem(formula, data, options, contrasts=contrasts, saturated=True, mixed=mixed)


def with_changed_zero(problem: Problem, change: str | None) -> Problem:
    """Return a problem from which the next update takes a changed zero part, whose dot stands for the old one."""
    if change is None:
        return problem
    if problem.terms.zero is None:
        raise LinealError("This fit has no zero part to change. Fit the model anew with zero=.")
    return replace(problem, options={**problem.options, ZERO: updated_zero(problem.terms.zero, change)})


def _with_offset(formula: str, data: Data, offset: PerRow, other_columns: list[str]) -> tuple[str, Data]:
    """Make the option a term, so that there is one kind of offset."""
    parsed = parse_formula(formula)
    if isinstance(offset, str):
        frame = load_frame([parsed], data, [offset, *other_columns])
        expression = quoted(offset) if offset in frame else parse_expression(offset).text
        return f"{parsed.text} + offset({expression})", frame
    frame = as_frame(data)
    values = numbers(frame.aligned(offset, "offset"), "offset")
    table = frame.table.assign(**{OFFSET_COLUMN: values})
    return f"{parsed.text} + offset({OFFSET_COLUMN})", frame.with_table(table)
