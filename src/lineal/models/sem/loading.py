"""This module loads the data of a structural equation model: its rows, as numbers, in their groups."""

import math

import numpy as np

from lineal.data.columns import Factor, Numeric, as_factor, missing_rows
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame, as_source
from lineal.data.kinds import DataKind, KindRefused
from lineal.data.streams.source import Source, needs_memory
from lineal.errors import LinealError, listing
from lineal.formula.labels import named_listing
from lineal.formula.model_frame import ModelFrame, complete_rows, model_frame
from lineal.formula.subset import SUBSET, in_subset, subset_note
from lineal.formula.syntax import quoted
from lineal.models.core.building import PerRow
from lineal.models.sem.coding import CodedColumn, code_column, ordered_names
from lineal.models.sem.given_moments import given_sample, refuse_matrix_as_rows
from lineal.models.sem.options import Options
from lineal.models.sem.sample import MOST_GROUPS, Group, Sample, group_of_rows, require_independent
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Syntax
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.row_summary import merged, summarise
from lineal.numerics.sem.saturated import Saturated
from lineal.prose import either, paper_string, say


def require_plain_data(data: Data) -> None:
    """Refuse imputed and survey data."""
    if isinstance(data, DataKind):
        raise KindRefused(data.refusal("This") + ' To keep the rows with missing values, use missing="fiml".')


def load_sample(data: Data, syntax: Syntax, roles: Roles, options: Options) -> Sample:
    """Read the model's observed variables from the data, whether that is a table, a stream or a covariance matrix."""
    require_plain_data(data)
    if options.n is not None:
        return given_sample(data, roles, options)
    source = as_source(data)
    if source is None:
        return _loaded_sample(data, syntax, roles, options)
    if options.ordered:
        raise needs_memory("An ordinal sem")
    if options.group is not None or options.is_fiml:
        raise needs_memory("A sem with groups or missing='fiml'")
    return _streamed_sample(source, syntax, roles, options.subset)


def _loaded_sample(data: Data, syntax: Syntax, roles: Roles, options: Options) -> Sample:
    refuse_matrix_as_rows(data)
    column_names = _column_names(syntax, roles)
    grouping = [] if options.group is None else [options.group]
    frame = as_frame(data, [*column_names, *roles.latent, *grouping])
    named_ordered = ordered_names(options.ordered, roles)
    clashes = [name for name in roles.latent if name in frame or name in column_names]
    if clashes:
        raise LinealError(
            f"The factor {listing(clashes)} has the name of a column, or is in a product. Rename the factor."
        )
    if options.group in column_names:
        raise LinealError(f"'{options.group}' names the groups, so it is constant in each. Take it out of the model.")

    required = grouping if options.is_fiml else column_names + grouping
    used = model_frame("~ " + " + ".join(["1", *map(quoted, required)]), frame, {SUBSET: options.subset})
    positions = used.positions
    gap_notes: list[str] = []
    if options.is_fiml:
        positions, gap_notes = _rows_with_values(used, column_names)
    coded = {}
    for name in column_names:
        column = frame.column(name)
        coded[name] = code_column(
            either(name, paper_string(named_listing([name], frame.labels))),
            column if len(positions) == frame.n_rows else column.take(positions),
            is_dependent=name in roles.dependent,
            is_named=name in named_ordered,
            needs_numbers=options.needs_numbers,
        )
    with np.errstate(over="ignore", invalid="ignore"):  # Overflow is refused with the moments.
        values = np.array(
            [math.prod(coded[part].values for part in syntax.columns_of(name)) for name in roles.observed]
        )

    groups = []
    members = {"": np.arange(len(positions))}
    if options.group is not None:
        members = _members(options.group, used, positions)
    for level, rows in members.items():
        _require_all_levels(coded, level, rows)
        own = values if options.group is None else values[:, rows]
        groups.append(group_of_rows(level, own.T, positions[rows], roles.observed))

    notes = frame.reading_note + subset_note(options.subset, frame.labels) + used.dropped_note() + gap_notes
    notes += _coding_notes(coded, frame)
    labels = {name: frame.label(name) for name in column_names + grouping}
    levels = [len(coded[name].levels) if name in coded else 0 for name in roles.observed]
    return Sample(groups, levels, labels, notes, frame)


def _coding_notes(coded: dict[str, CodedColumn], frame: Frame) -> list[str]:
    """Say how the columns were coded. Items with the same answers, as a questionnaire's have, share their sentences."""
    alike: dict[object, list[str]] = {}
    for name, column in coded.items():
        original = frame.column(name)
        if column.notes and isinstance(original, Factor):
            scale = (tuple((original.scores or {}).items()), original.levels, column.levels, len(column.notes))
            alike.setdefault(scale, []).append(name)
    notes = []
    for first, *others in alike.values():
        notes += coded[first].notes
        if others:
            verb = "is" if len(others) == 1 else "are"
            notes.append(say("So {} {}.", verb, named_listing(others, frame.labels, most=3)))
    return notes


def _rows_with_values(used: ModelFrame, names: list[str]) -> tuple[Array, list[str]]:
    """Return the positions of the rows that have any of the columns, and sentences on the gaps."""
    columns = {name: used.frame.column(name) for name in names}
    for name, column in columns.items():
        if isinstance(column, Numeric) and np.isinf(column.values).any():
            complete_rows(used.frame, {}, {name: column}, used.positions)  # This refuses it, if the row is in use.
    is_missing = np.array([used.used(missing_rows(column)) for column in columns.values()])
    has_any = ~is_missing.all(axis=0)
    n = int(has_any.sum())
    n_incomplete = int(is_missing[:, has_any].any(axis=0).sum())
    if not n:
        raise LinealError("Every row lacks all the model's variables. Check how the data was read.")
    notes: list[str] = []
    if n < used.n_rows:
        verb = "was" if used.n_rows - n == 1 else "were"
        notes.append(
            say("{} of {} rows had none of the variables, and {} dropped.", used.n_rows - n, used.n_rows, verb)
        )
    notes.append(say("Rows with missing values ({} of {}) were kept, assuming missingness at random.", n_incomplete, n))
    return used.positions[has_any], notes


def _members(name: str, used: ModelFrame, positions: Array) -> dict[str, Array]:
    """Return each group's rows among those at the positions.

    Declared levels keep their order. Others come as they first appear, as in lavaan, even in a row that is dropped.
    """
    column = used.frame.column(name)
    factor = as_factor(column)
    own_codes = factor.codes[positions]
    codes = np.unique(own_codes)
    if not 2 <= len(codes) <= MOST_GROUPS:
        raise LinealError(
            f"group= needs 2 to {MOST_GROUPS} groups, and '{name}' has {len(codes):,} in the rows used. Name another."
        )
    if isinstance(column, Numeric) or column.is_text:
        given = factor.codes[in_subset(used.extras[SUBSET])] if SUBSET in used.extras else factor.codes
        codes = codes[np.argsort([(given == code).argmax() for code in codes])]
    return {factor.levels[code]: np.flatnonzero(own_codes == code) for code in codes.tolist()}


def _require_all_levels(coded: dict[str, CodedColumn], group: str, rows: Array) -> None:
    """Refuse a group in which a level of an ordered variable is empty, as its threshold would be infinite."""
    for name, column in coded.items():
        if group and column.levels:
            counts = np.bincount(column.values[rows].astype(int), minlength=len(column.levels))
            if not counts.all():
                raise LinealError(
                    f"No one in the group '{group}' has the level '{column.levels[counts.argmin()]}' of '{name}'. "
                    "Merge it with the next level, in every group."
                )


def _streamed_sample(source: Source, syntax: Syntax, roles: Roles, subset: PerRow) -> Sample:
    """Compute the means and covariances of data that is read in parts and never held in memory."""
    from lineal.models.streamed.problem import build_streamed_problem

    terms = [":".join(map(quoted, syntax.columns_of(name))) for name in roles.observed]
    problem = build_streamed_problem("~ " + " + ".join(terms), source, {SUBSET: subset}, None)
    if problem.design.codings:
        categorical = next(iter(problem.design.codings))
        raise needs_memory(f"A sem with the categories of '{categorical.label}'")
    summary = merged(problem.each(lambda part: summarise(part.matrix)))

    # The design has its own order of terms, after a column of ones.
    columns_by_term = []
    for term in problem.design.terms.terms:
        columns_by_term.append({node.value for node in term})
    positions = [1 + columns_by_term.index(set(syntax.columns_of(name))) for name in roles.observed]
    centred_root = summary.root[1:, positions]
    moments = Saturated(summary.means[positions], centred_root.T @ centred_root / problem.n)
    group = Group("", problem.n, moments)
    require_independent(group, roles.observed)
    return Sample([group], [0] * len(positions), dict(problem.frame.labels), problem.notes())


def _column_names(syntax: Syntax, roles: Roles) -> list[str]:
    """Return the columns of the data that the observed variables are made from, without repeats."""
    names = []
    for name in roles.observed:
        names.extend(syntax.columns_of(name))
    return list(dict.fromkeys(names))
